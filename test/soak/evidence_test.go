package soak

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// failLate gives the first target a release that dies within min_watch_time, for
// good or again and again.
func (t *trial) failLate(d dice) {
	target := t.targets[0]
	if t.rival || target.name == pool {
		return
	}
	release := cloud.Release{BadAfter: 15*time.Second + d.upTo(9*time.Minute+30*time.Second)}
	if d.oneIn(4) {
		release.BadAfter, release.DownFor = 15*time.Second+d.upTo(2*time.Minute), 20*time.Second+d.upTo(time.Minute)
	}
	switch target.want, target.diesLate = target.late, true; target.late {
	case image.late:
		release.ImageVersion = target.late
	case customData.late:
		release.CustomData = target.late
	case userData.late:
		release.UserData = target.late
	default:
		release.Size = target.late
	}
	t.fleet.Scenario.Releases = append(t.fleet.Scenario.Releases, release)
}

// anyMachine picks a machine of a set, if the trial has one that may be harmed.
func (t *trial) anyMachine(d dice) (*target, []string) {
	target := pick(d, t.targets...)
	if t.rival || !target.isSet() {
		return nil, nil
	}
	return target, []string{strconv.Itoa(d.IntN(target.machines))}
}

// killOne has a machine die for good.
func (t *trial) killOne(d dice) {
	if target, victim := t.anyMachine(d); target != nil {
		t.moves = append(t.moves, move{at: d.upTo(t.period), target: target, event: cloud.Event{Kill: victim}})
	}
}

// flap takes one machine down for a moment, a few times.
func (t *trial) flap(d dice) {
	target, victim := t.anyMachine(d)
	if target == nil {
		return
	}
	at := d.upTo(t.period / 2)
	for range 1 + d.IntN(4) {
		at = t.interrupt(target, victim, at, d.upTo(25*time.Second)) + d.upTo(2*time.Minute)
	}
}

// blackOut takes every machine of a set down for a while, whatever it runs.
func (t *trial) blackOut(d dice) {
	target, _ := t.anyMachine(d)
	if target == nil {
		return
	}
	var all []string
	for n := range target.machines {
		all = append(all, strconv.Itoa(n))
	}
	t.interrupt(target, all, d.upTo(t.period), d.upTo(4*time.Minute))
}

// interrupt keeps machines down for a time, and returns when that ends.
func (t *trial) interrupt(target *target, machines []string, at, length time.Duration) time.Duration {
	for _, id := range machines { // Each by itself, since another may have been deleted.
		t.moves = append(t.moves,
			move{at: at, target: target, event: cloud.Event{Kill: []string{id}}},
			move{at: at + length, target: target, event: cloud.Event{Heal: []string{id}}})
	}
	return at + length
}

// checkEvidence requires that no release which fails within min_watch_time succeeds.
func (r *run) checkEvidence(t *target, v service.Target) {
	ran := slices.ContainsFunc(r.Cloud.Machines(t.id), func(m cloud.Machine) bool { return t.of(m) == t.want && m.Power == cloud.Running })
	r.require(!t.diesLate || !ran || v.State != scheduler.Succeeded, "evidence: %s succeeded on a release that dies", t.name)
}

// falseAlarm says what had a good release rolled back as unhealthy, or returns "".
func (r *run) falseAlarm() string {
	for _, v := range r.view.Targets {
		t := r.targetNamed(v.ID.Name)
		blamed := strings.Contains(v.Message, "was not healthy within") || strings.Contains(v.Message, "turned unhealthy")
		wentBack := blamed && !strings.HasPrefix(v.Message, "rolled back by") && (v.State == scheduler.RolledBack || v.Code == plan.RollbackFailed)
		switch {
		case t.badRelease() || !wentBack:
		case len(t.harmed) > 2 && slices.Contains(r.twists, "outage"):
			return "an outage of every machine"
		case len(t.harmed) > 1:
			return "several machines failed"
		case len(t.harmed) == 1:
			return "one machine failed, with none clearly older"
		default:
			return "Azure failed an operation"
		}
	}
	return ""
}

// goodRelease reports whether every target of a request has one.
func (r *run) goodRelease() bool {
	return !r.follows && !slices.ContainsFunc(r.targets, (*target).badRelease)
}
