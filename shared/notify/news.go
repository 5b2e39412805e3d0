package notify

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/waves"
)

// RolloutNews returns what has become worth telling of a rollout, and marks it as told.
func RolloutNews(r *waves.Rollout, now time.Time) []Event {
	s := r.Summary
	var events []Event
	tell := func(kind Kind, state scheduler.State, reason plan.Reason) {
		r.Told.Events++
		data := Data{Rollout: s.Name, State: state, Code: reason.Code, Message: reason.Message, Subject: s.Subject, By: s.By}
		if unvouched(r) {
			data = Data{State: state, Code: reason.Code, Message: "it ended as " + string(reason.Code) + "; its sender is unknown, so its text is left out"}
		}
		id := plan.Digest(fmt.Sprint(s.Name, " ", s.Submitted.UnixNano(), r.Attempt, r.Told.Events))
		events = append(events, Event{ID: id, Kind: kind, Time: now, Data: data})
	}
	if r.Told.Started != r.Attempt && slices.ContainsFunc(r.Entries, func(s waves.Entry) bool { return s.Status.Wrote && s.Status.Released }) && !unvouched(r) {
		r.Told.Started = r.Attempt
		tell(Started, scheduler.Running, plan.Reason{Code: plan.Working, Message: "changing " + s.Subject})
	}
	var kind Kind
	standing := ""
	switch {
	case s.State.Ended():
		kind, standing = Ended, string(s.State)
	case s.State == scheduler.Paused:
		kind, standing = Paused, string(s.State)
	case s.Code == plan.NeedsApproval:
		kind, standing = Waiting, s.Message // It names the wave and the plan.
	case s.Code == plan.OutsideWindow:
		at := slices.IndexFunc(r.Entries, func(s waves.Entry) bool { return s.Status.Reason.Code == plan.OutsideWindow })
		if at >= 0 && r.Told.Window != r.Entries[at].Status.Reason.Message {
			r.Told.Window = r.Entries[at].Status.Reason.Message
			tell(Waiting, s.State, s.Reason)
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
func unvouched(r *waves.Rollout) bool {
	s := r.Summary
	return s.By == waves.QueueSender && (s.State == scheduler.Refused || !slices.ContainsFunc(r.Entries, func(s waves.Entry) bool { return s.Status.Digest != "" }))
}
