package state

import (
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/waves"
)

// migrate brings a record of format 1 up to date each time that it is read. It is
// stored in the new format when it next changes. Other records read the same in both.
func migrate[T any](record *T) {
	switch r := any(record).(type) {
	case *Run:
		r.migrate()
	case *Target:
		r.migrate()
	case *waves.Rollout:
		r.TrustsAgent = true
	case *waves.RolloutSpec:
		r.TrustsAgent = true
	}
}

func (r *Run) migrate() {
	r.Secretive = true // Format 1 does not say, so assume that it has secrets.
	r.DriverState = withHashVersion(r.DriverState)
	r.Action = storedAction(r.DriverState)
	if r.Before != nil {
		r.Before.Action = storedAction(r.Before.DriverState)
	}
	if r.Before != nil && r.Before.Plan != nil {
		r.Reach = r.Before.Plan.Action
		r.Before.DriverState = withHashVersion(r.Before.DriverState)
	}
	for _, stage := range r.Stages {
		for _, p := range stage.Units {
			if stage.Machines && p.Phase == scheduler.Done && p.Was != scheduler.WasStopped {
				p.Gated = true
				p.Served = p.Ended.Add(-time.Duration(r.Strategy.MinHealthyTime))
			}
		}
	}
	if r.Plan == nil {
		// No preview has taken its amendments in.
		r.Amending = len(r.Amended) > 0
		return
	}
	r.Reach = max(r.Reach, r.Plan.Action)
	r.Cleared = scheduler.Forward
	if r.Direction == scheduler.Back {
		r.Cleared = scheduler.Back
	}
	r.Plan.Strategy = r.Strategy
	r.Plan.Running = len(r.Plan.Machines)
}

// withHashVersion marks the hashes in a kind's driver state as those of the first version.
func withHashVersion(driverState json.RawMessage) json.RawMessage {
	if driverState == nil {
		return nil
	}
	return field.Put(driverState, "hash_version", []byte("1"))
}

// storedAction returns the action of a format 1 run that creates or deletes a scale
// set. Format 1 records the action of no other run.
func storedAction(driverState json.RawMessage) request.Action {
	return request.Action(gjson.GetBytes(driverState, "lifecycle").Str)
}

// migrate makes claims of the two requests that format 1 remembers.
func (t *Target) migrate() {
	t.HashVersion = 1
	for _, applied := range []request.Request{t.Previous, t.Applied} {
		if applied.Name != "" {
			t.Claims = append(t.Claims, Claim{Rollout: applied.Name, Subjects: AskedSubjects(applied, nil)})
		}
	}
}
