package notify

import (
	"fmt"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/waves"
)

// RolloutNews returns the events that a rollout has not yet sent, and marks them as sent.
func RolloutNews(r *waves.Rollout, now time.Time) []Event {
	s := r.Summary
	var events []Event
	tell := func(kind Kind, state scheduler.State, reason plan.Reason) {
		r.Notified.Events++
		data := Data{Rollout: s.Name, State: state, Code: reason.Code, Message: reason.Message, Subject: s.Subject, By: s.By}
		if untrusted(r) {
			data = Data{State: state, Code: reason.Code, Message: "it ended as " + string(reason.Code) + "; its sender is unknown, so its text is left out"}
		}
		id := plan.Digest(fmt.Sprint(s.Name, " ", s.Submitted.UnixNano(), r.Attempt, r.Notified.Events))
		events = append(events, Event{ID: id, Kind: kind, Time: now, Data: data})
	}
	writing := slices.ContainsFunc(r.Entries, func(s waves.Entry) bool { return s.Status.Wrote && s.Status.Released })
	if r.Notified.Started != r.Attempt && writing && !untrusted(r) {
		r.Notified.Started = r.Attempt
		tell(Started, scheduler.Running, plan.Reason{Code: plan.Working, Message: "changing " + s.Subject})
	}
	var kind Kind
	standing := ""
	switch {
	case s.State.Ended():
		kind = Ended
		standing = string(s.State)
	case s.State == scheduler.Paused:
		kind = Paused
		standing = string(s.State)
	case s.Code == plan.NeedsApproval:
		kind = Waiting
		standing = s.Message // It names the wave and the plan.
	case s.Code == plan.OutsideWindow:
		at := slices.IndexFunc(r.Entries, func(s waves.Entry) bool { return s.Status.Reason.Code == plan.OutsideWindow })
		if at >= 0 && r.Notified.Window != r.Entries[at].Status.Reason.Message {
			r.Notified.Window = r.Entries[at].Status.Reason.Message
			tell(Waiting, s.State, s.Reason)
		}
	}
	if standing != "" && standing != r.Notified.Standing {
		tell(kind, s.State, s.Reason)
	}
	r.Notified.Standing = standing
	return events
}

// untrusted reports whether a rollout's text could be anyone's: it came through the
// queue, and no target that has opted in has given it a plan.
func untrusted(r *waves.Rollout) bool {
	s := r.Summary
	return s.By == waves.QueueSender && (s.State == scheduler.Refused || !slices.ContainsFunc(r.Entries, func(s waves.Entry) bool { return s.Status.Digest != "" }))
}
