package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/azroll/azroll/shared/plan"
)

// This file holds the ways in which a rollback admits machines differently from a roll.

// usualBootTime is how long a machine may take to serve after its action before
// that is a bad sign.
const usualBootTime = 3 * time.Minute

// racing reports whether the run is going back from a release that has failed.
// It races that release, which may yet kill the machines that still have it.
func (r *Run) racing() bool { return r.Direction == Back && r.Watch.Failed }

// forwardProgress returns how far a unit got in this stage before the run turned back.
func (s *step) forwardProgress(u unit) Progress { return s.Stage(Forward, s.stage.ID).Unit(u.id()) }

// needsRescue reports whether a machine is rolled back whatever the budget and the
// zone. It serves nothing, so that costs no capacity. A faulted one may be serving.
func (s *step) needsRescue(u unit) bool {
	outOfService := u.Health == Unhealthy && !u.Faulted && !u.Stopped
	return s.Direction == Back && outOfService
}

// leftMidChange reports whether a unit's health is unknown because the roll was still
// changing it when it turned back, or had given up waiting for Azure to change it.
func (s *step) leftMidChange(u unit) bool {
	if s.Direction != Back || u.Health != Unknown {
		return false
	}
	forward := s.forwardProgress(u)
	abandoned := u.Busy && forward.Failure == plan.ActionFailed
	return forward.underWay() || abandoned
}

// stillBooting reports whether a machine that has just taken a failed release is
// about to serve. The release would kill it last, so it is left to come up, which
// frees its place in the budget for a machine that has run the release longer.
func (s *step) stillBooting(u unit) bool {
	return s.racing() && s.leftMidChange(u) && s.now.Sub(s.forwardProgress(u).Accepted) < usualBootTime
}

// servesOldRelease reports whether a racing rollback has a machine serving again. It
// must still pass the health gate, but gives up its place in the budget at once, so
// that the machines which still have the failed release need not wait.
func (s *step) servesOldRelease(u unit) bool {
	healthySoFar := u.Phase == Verifying && !u.HealthySince.IsZero()
	return s.racing() && healthySoFar && !u.Spare
}

// oldestFirst puts machines in the order in which they took the release, which is
// the order in which it kills them if it fails late.
func (s *step) oldestFirst(units []unit) {
	took := func(u unit) time.Time {
		p := s.forwardProgress(u)
		return cmp.Or(p.Served, p.Accepted, s.now)
	}
	slices.SortStableFunc(units, func(a, b unit) int { return took(a).Compare(took(b)) })
}
