package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

const (
	// mostRepairs in repairSpan show that another writer keeps undoing them.
	mostRepairs = 3
	repairSpan  = 7 * 24 * time.Hour
)

// respond starts a followed roll or a repair, and says what it did or why not.
func (m *Monitor) respond(ctx context.Context, stored *state.Row[state.Target], seen auditResult, w watch) (note string, started waves.Origin, err error) {
	t := &stored.Value
	audit := seen.Target.Audit
	if seen.err != nil || seen.Target.Refusal != nil {
		return "", "", nil
	}
	id := seen.Target.ID
	owner := seen.Target.Owner
	outdated := t.Release != "" && t.HashVersion != plan.HashVersion
	if outdated { // Hashes of two versions cannot be compared, so assume that the model is unchanged.
		t.Release = seen.Release
		t.HashVersion = plan.HashVersion
	}
	if audit.Baseline != nil || outdated {
		// A conflict means that a run has ended meanwhile, and has saved a newer target status.
		t.ID = id
		t.Status = *cmp.Or(audit.Baseline, &t.Status)
		if err := m.DB.Save(ctx, state.TargetPartition(id), stored.Put()); err != nil {
			return "", "", state.IgnoreConflict(err)
		}
	}
	r := admission.BareRequest(id)
	if owner.MaxUnavailable != nil && owner.MaxUnavailable.N > 0 {
		r.Strategy.MaxUnavailable = *owner.MaxUnavailable
	}
	failedBefore := t.Release == seen.Release && t.Outcome != scheduler.Succeeded
	switch {
	case len(seen.findings) == 0:
		return "", "", nil
	case owner.Follows && audit.Lagging && failedBefore:
		return fmt.Sprintf("rollout %s of this model ended as %s, so it is not followed again", t.Last, t.Outcome), "", nil
	case owner.Follows && audit.Lagging:
		started = waves.Followed
	case !owner.Repairs:
		return "", "", nil
	default:
		note = m.whyNotRepair(t, seen, w)
		if note != "" {
			return note, "", nil
		}
		r = m.repair(r, t, seen)
		started = waves.Repaired
	}
	// Checks that race choose one name, and so start one rollout.
	r.Name = fmt.Sprintf("%s-%.40s-%s", started, plainName(id.Name), plan.Digest(fmt.Sprint(id.Key(), " ", t.Ended))[:8])
	err = m.Rollouts.Start(ctx, service.Submission{Request: r, By: "azroll, for the owner's tags"}, started)
	if errors.As(err, new(*plan.Reason)) {
		return err.Error(), "", nil
	}
	return "started rollout " + r.Name, started, err
}

// whyNotRepair explains why drift that the owner wants repaired is left alone, or returns "".
func (m *Monitor) whyNotRepair(t *state.Target, seen auditResult, w watch) string {
	switch failed := slices.IndexFunc(seen.Pins, func(p plan.Pin) bool { return slices.Contains(t.Failed, p) }); {
	case t.Stuck != "":
		return "not repaired, since rollout " + t.Stuck + " failed or was cancelled; a rollout that succeeds lets repairs go on"
	case failed >= 0:
		return "not repaired, since the release " + seen.Pins[failed].Version + " has failed here before"
	case len(recentRepairs(w.Repairs, m.Clock.Now())) >= mostRepairs:
		return fmt.Sprintf("not repaired again, since another writer keeps undoing it: %d repairs in a week have not held", mostRepairs)
	case seen.has(plan.UnownedNote):
		return "not repaired, since only a person can tell that the rollout of the undo note is over"
	case !seen.has(plan.ModelDiffers) && !seen.has(plan.LeftoverPool) && seen.Target.Action == field.None:
		return "not repaired, since azroll leaves those machines alone"
	}
	return ""
}

// repair returns the request that mends what was found: the last applied one if
// the target has left it, and otherwise the bare one.
func (m *Monitor) repair(bare request.Request, t *state.Target, seen auditResult) request.Request {
	r := bare
	if slices.ContainsFunc(seen.findings, func(f plan.Finding) bool { return f.Changes != nil && f.Machines == nil }) {
		r = t.Applied
		// The consent to lose data was for what the plan showed then.
		r.Strategy.Force = false
		r.Strategy.DeleteEmptyDirData = false
		if stated := r.Strategy.MaxDisruption; stated != nil && *stated == field.Replace {
			r.Strategy.MaxDisruption = nil
		}
		r.Set = slices.DeleteFunc(slices.Clone(r.Set), func(s field.Setting) bool {
			return m.Kinds.Tables[r.Target.Type].Must(s.Field).Inline(s.Value) || slices.Contains(seen.Target.Audit.Ignored, s.Field)
		})
	}
	if seen.has(plan.LeftoverPool) {
		r.TemporaryName = request.AutoName
	}
	return r
}

func recentRepairs(times []time.Time, now time.Time) []time.Time {
	return slices.DeleteFunc(slices.Clone(times), func(t time.Time) bool { return now.Sub(t) > repairSpan })
}

// plainName keeps of a resource's name what a rollout's name may hold.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if request.CheckName("a"+string(r)) != nil {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
