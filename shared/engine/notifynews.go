package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// told is what has been said of a rollout, so that nothing is said twice.
type told struct {
	// Started is the last attempt whose start was told.
	Started int `json:"started,omitempty"`
	// Standing identifies the pause, the wait for an approval or the end that it is in.
	Standing string `json:"standing,omitempty"`
	// Window is the last wait for a window, which many targets may meet in turn.
	Window string `json:"window,omitempty"`
	Events int    `json:"events,omitempty"`
}

// news returns what has become worth telling of a rollout, and marks it as told.
func (r *record) news(now time.Time) []notify.Event {
	s := r.Summary
	var events []notify.Event
	tell := func(kind notify.Kind, state scheduler.State, reason plan.Reason) {
		r.Told.Events++
		data := notify.Data{Rollout: s.Name, State: state, Code: reason.Code, Message: reason.Message, Subject: s.Subject, By: s.By}
		if r.unvouched() {
			data = notify.Data{State: state, Code: reason.Code, Message: "it ended as " + string(reason.Code) + "; its sender is unknown, so its text is left out"}
		}
		id := plan.Digest(fmt.Sprint(s.Name, " ", s.Submitted.UnixNano(), r.Attempt, r.Told.Events))
		events = append(events, notify.Event{ID: id, Kind: kind, Time: now, Data: data})
	}
	if r.Told.Started != r.Attempt && slices.ContainsFunc(r.Slots, func(s slot) bool { return s.Report.Wrote && s.Report.Released }) && !r.unvouched() {
		r.Told.Started = r.Attempt
		tell(notify.Started, scheduler.Running, plan.Reason{Code: plan.Working, Message: "changing " + s.Subject})
	}
	var kind notify.Kind
	standing := ""
	switch {
	case s.State.Ended():
		kind, standing = notify.Ended, string(s.State)
	case s.State == scheduler.Paused:
		kind, standing = notify.Paused, string(s.State)
	case s.Code == plan.NeedsApproval:
		kind, standing = notify.Waiting, s.Message // It names the wave and the plan.
	case s.Code == plan.OutsideWindow:
		at := slices.IndexFunc(r.Slots, func(s slot) bool { return s.Report.Reason.Code == plan.OutsideWindow })
		if at >= 0 && r.Told.Window != r.Slots[at].Report.Reason.Message {
			r.Told.Window = r.Slots[at].Report.Reason.Message
			tell(notify.Waiting, s.State, s.Reason)
		}
	}
	if standing != "" && standing != r.Told.Standing {
		tell(kind, s.State, s.Reason)
	}
	r.Told.Standing = standing
	return events
}

// unvouched reports whether a rollout is no more than an unknown sender's words:
// it came through the queue, and no target's owner has let it in.
func (r *record) unvouched() bool {
	s := r.Summary
	return s.By == queueSender && (s.State == scheduler.Refused || !slices.ContainsFunc(r.Slots, func(s slot) bool { return s.Report.Digest != "" }))
}

// driftNews returns an event if a target has findings that it did not have before.
func driftNews(before, after watch, now time.Time) []notify.Event {
	// Anyone on the queue can ask for a check of any name, so only a target that
	// Azure has shown is spoken of.
	shown := func(w watch) bool {
		return w.OptedIn && !hasFinding(w.Drift.Findings, plan.Unreadable) && !hasFinding(w.Drift.Findings, plan.TargetDeleted)
	}
	if !after.Applied && !shown(before) && !shown(after) {
		return nil
	}
	d := after.Drift
	data := notify.Data{Target: d.Target.String(), Subject: d.Target.Short(), By: d.ChangedBy}
	var messages []string
	for _, f := range d.Findings {
		// Its wording and its machines change as a drift grows or shrinks.
		same := func(old plan.Finding) bool {
			return old.Kind == f.Kind && plan.Digest(old.Changes) == plan.Digest(f.Changes)
		}
		if !slices.ContainsFunc(before.Drift.Findings, same) {
			data.Drift, messages = append(data.Drift, f.Kind), append(messages, f.Message)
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
