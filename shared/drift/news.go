package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/plan"
)

// driftNews returns an event if a target has findings that it did not have before.
func driftNews(before, after watch, now time.Time) []notify.Event {
	// Anyone on the queue can ask for a check of any name, so only a target that
	// Azure has shown to exist is named in a notification.
	shown := func(w watch) bool {
		return w.OptedIn && !plan.HasFinding(w.Drift.Findings, plan.Unreadable) && !plan.HasFinding(w.Drift.Findings, plan.TargetDeleted)
	}
	if !after.Applied && !shown(before) && !shown(after) {
		return nil
	}
	d := after.Drift
	data := notify.Data{Target: d.Target.String(), Subject: d.Target.Short(), By: d.ChangedBy}
	var messages []string
	for _, f := range d.Findings {
		// Wording and machines are not compared, since they change as one drift grows or shrinks.
		same := func(old plan.Finding) bool {
			return old.Kind == f.Kind && plan.Digest(old.Changes) == plan.Digest(f.Changes)
		}
		if !slices.ContainsFunc(before.Drift.Findings, same) {
			data.Drift = append(data.Drift, f.Kind)
			messages = append(messages, f.Message)
		}
	}
	if messages == nil {
		return nil
	}
	if d.Repair != "" {
		messages = append(messages, d.Repair)
	}
	data.Message = strings.Join(messages, "\n")
	id := plan.Digest(fmt.Sprint(d.Target.Key(), " ", cmp.Or(d.Checked, now).UnixNano(), data.Message))
	return []notify.Event{{ID: id, Kind: notify.Drifted, Time: now, Data: data}}
}
