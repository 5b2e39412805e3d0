package scheduler

import (
	"slices"

	"github.com/azroll/azroll/shared/request"
)

// This file holds the rule that one zone changes at a time, unless the strategy has
// cross_zone. It has two halves: a machine may not be disrupted while another zone
// is changing ([changingZones]), and a stage finishes its current zone before it
// takes the next ([step.chooseZone]).

// changingZones is the set of zones in which machines are being changed.
type changingZones struct {
	crossZone bool
	zones     map[string]bool
}

func newChangingZones(s request.Strategy) changingZones {
	return changingZones{crossZone: s.CrossZone, zones: map[string]bool{}}
}

func (c changingZones) add(zone string) { c.zones[zone] = true }

// allows reports whether a machine in that zone may be disrupted now.
func (c changingZones) allows(zone string) bool {
	onlyThatZone := len(c.zones) == 1 && c.zones[zone]
	return c.crossZone || len(c.zones) == 0 || onlyThatZone
}

// holdsZone reports whether a unit that is under way keeps other zones from
// starting. One that was broken before its turn, and still is, does not, since
// changing it has cost no capacity.
func (u unit) holdsZone() bool { return u.Was != WasBroken || u.Unsound || u.Health == Healthy }

// mustRejoinZoneOrder reports whether a unit started out of turn because it was
// broken, and now serves again. Its next action would cost capacity, so that must
// wait until no other zone is changing.
func (s *step) mustRejoinZoneOrder(u unit) bool {
	healed := u.Was == WasBroken && u.Health == Healthy
	return healed && s.stage.Machines && !s.Strategy.CrossZone
}

// inCurrentZone reports whether it is the turn of a unit's zone.
func (s *step) inCurrentZone(u unit) bool {
	return s.Strategy.CrossZone || u.zone() == s.stage.Zone
}

// chooseZone sets the stage's current zone. It stays while any of its machines wait,
// and is then that of the first machine that waits.
func (s *step) chooseZone(waiting []unit) {
	inZone := func(u unit) bool { return u.zone() == s.stage.Zone }
	if len(waiting) > 0 && !slices.ContainsFunc(waiting, inZone) {
		s.stage.Zone = waiting[0].zone()
	}
}
