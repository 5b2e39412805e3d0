package cloud

import (
	"encoding/json"
	"slices"
	"time"
)

// Score is what clients have done to a fleet.
//
// A machine is down while it is being worked on, starting its application, unhealthy or
// stopped. One that began stopped, or is new, counts only once it has been healthy.
type Score struct {
	// MaxDown is the most machines down at once, for any cause.
	MaxDown int `json:"max_down"`
	// MaxZonesDown is the most zones at once with machines that an API call took down.
	MaxZonesDown int `json:"max_zones_down"`
	// FewestHealthy is the lowest count of machines that were healthy and not being worked on.
	FewestHealthy int `json:"fewest_healthy"`
	// Created and Deleted count instances.
	Created int `json:"created"`
	Deleted int `json:"deleted"`
	// Reboots include those that come with a wipe.
	Reboots int `json:"reboots"`
	// Wipes counts replaced OS disks.
	Wipes int `json:"wipes"`
	// MaxReboots and MaxWipes are the most for one machine.
	MaxReboots int `json:"max_reboots"`
	MaxWipes   int `json:"max_wipes"`
	// Harmed counts the distinct machines that ran a bad release.
	Harmed         int `json:"harmed"`
	DataDisksWiped int `json:"data_disks_wiped"`
	// DeadSeconds sums the time for which machines were unhealthy on such a release.
	DeadSeconds int `json:"dead_seconds"`
	// DataDisksDeleted counts those that went with a machine which the fleet began with.
	DataDisksDeleted int `json:"data_disks_deleted"`
	// TempDisksLost counts the times that a machine may have left its host: a
	// deallocation or a resize.
	TempDisksLost int `json:"temp_disks_lost"`
	// Calls counts requests, Writes those that ask for a change, and Throttled those answered 429.
	Calls     int `json:"calls"`
	Writes    int `json:"writes"`
	Throttled int `json:"throttled"`

	ClusterScore `json:"cluster,omitzero"`
}

// tally is a score with the running counts behind its peaks.
type tally struct {
	Score
	up, down int
	dead     int           // machines that are unhealthy on a bad release
	deadTime time.Duration // as of deadAt
	deadAt   time.Time
	zones    map[string]int // machines taken down, in the zones that have any
}

// record is one machine's part in the score.
type record struct {
	expected       bool // it should be serving
	down           bool
	takenDown      bool // by an API call, and not yet back
	inZoneCount    bool
	upSince        time.Time
	harmed, dead   bool
	lostData       bool
	reboots, wipes int
}

// count changes the total score and, given a set, that set's.
func (c *Cloud) count(s *scaleSet, change func(*Score)) {
	change(&c.total.Score)
	if s != nil {
		change(&s.tally.Score)
	}
}

func (c *Cloud) rescore(m *machine) {
	up, wasUp := m.serving() && m.task == nil && !m.gone, !m.upSince.IsZero()
	switch {
	case !up:
		m.upSince = time.Time{}
	case m.upSince.IsZero():
		m.expected, m.takenDown, m.upSince = true, false, c.now
	}
	down := m.expected && !up && !m.gone
	inZoneCount := down && m.takenDown && m.zone != ""
	rebooting := m.task != nil && m.task.interrupts
	dead := m.app == unhealthy && m.release != nil && m.release.harmful() && m.ailment == sound && !rebooting && !m.gone
	for _, t := range []*tally{&c.total, &m.set.tally} {
		t.accrue(c.now)
		t.dead += step(m.dead, dead)
		t.move(step(m.down, down), m.zone, step(m.inZoneCount, inZoneCount))
		t.up += step(wasUp, up)
		if !c.loaded || t.up < t.FewestHealthy {
			t.FewestHealthy = t.up
		}
	}
	m.down, m.inZoneCount, m.dead = down, inZoneCount, dead
}

// accrue brings the dead time up to now.
func (t *tally) accrue(now time.Time) {
	if t.dead > 0 {
		t.deadTime += time.Duration(t.dead) * now.Sub(t.deadAt)
	}
	t.deadAt, t.DeadSeconds = now, int(t.deadTime.Seconds())
}

func step(was, is bool) int {
	switch {
	case was == is:
		return 0
	case is:
		return 1
	}
	return -1
}

func (t *tally) move(down int, zone string, inZone int) {
	if t.zones == nil {
		t.zones = map[string]int{}
	}
	t.down += down
	if t.zones[zone] += inZone; t.zones[zone] == 0 {
		delete(t.zones, zone)
	}
	t.MaxDown, t.MaxZonesDown = max(t.MaxDown, t.down), max(t.MaxZonesDown, len(t.zones))
}

// scoreWork counts what a task costs, just before it takes effect.
func (c *Cloud) scoreWork(t *task) {
	m := t.machine
	var reboots, wipes, lostDisks, moves int
	if m.power != Deallocated && (t.power == Deallocated || t.resizes()) {
		moves = 1
	}
	if t.boots && m.power == Running {
		reboots = 1
	}
	if t.wipes {
		wipes = 1
	}
	kept := t.target.model.luns()
	for _, lun := range m.model.luns() {
		if t.action == ReimageAll || !slices.Contains(kept, lun) {
			lostDisks++
		}
	}
	m.reboots, m.wipes, m.lostData = m.reboots+reboots, m.wipes+wipes, m.lostData || lostDisks > 0
	c.count(m.set, func(s *Score) {
		s.Reboots, s.Wipes, s.DataDisksWiped = s.Reboots+reboots, s.Wipes+wipes, s.DataDisksWiped+lostDisks
		s.TempDisksLost += moves
		s.MaxReboots, s.MaxWipes = max(s.MaxReboots, m.reboots), max(s.MaxWipes, m.wipes)
	})
}

// Score returns the score of one scale set or cluster, given by ID or name. A pool stands for
// its cluster. An unknown target has none.
func (c *Cloud) Score(targetID string) Score {
	defer c.enter()()
	if s, err := c.target(targetID); err == nil {
		s.tally.accrue(c.now)
		return s.tally.Score
	}
	if k, _, err := c.locate(targetID); err == nil {
		return k.fullScore()
	}
	return Score{}
}

// Total returns the score of the whole fleet, with the calls that concern no scale set.
// Its ClusterScore is the sum of the clusters'.
func (c *Cloud) Total() Score {
	defer c.enter()()
	c.total.accrue(c.now)
	total := c.total.Score
	for _, k := range c.clusters {
		total.add(k.fullScore().ClusterScore)
	}
	return total
}

// Machine is the truth about an instance, including what Azure hides.
type Machine struct {
	// ID is the instance ID, such as "3", or the name of a single VM or of a Flexible set's member.
	ID   string `json:"id"`
	Zone string `json:"zone,omitempty"`
	Size string `json:"size"`
	// Image is the lower-case ID, or publisher/offer/sku, of what the OS disk was made from.
	Image        string `json:"image"`
	ImageVersion string `json:"image_version"`
	// UserData, and the CustomData that the OS disk first booted with, are plain text.
	UserData   string `json:"user_data,omitempty"`
	CustomData string `json:"custom_data,omitempty"`
	// Profile is the virtualMachineProfile that it really runs, secrets included.
	Profile json.RawMessage `json:"profile,omitempty"`
	// ProtectedSettings are by extension name.
	ProtectedSettings map[string]json.RawMessage `json:"protected_settings,omitempty"`
	BackendPools      []string                   `json:"backend_pools,omitempty"`
	DataDisks         int                        `json:"data_disks"`
	// DataDisksIntact is false once a data disk has been wiped or removed.
	DataDisksIntact bool  `json:"data_disks_intact"`
	Power           Power `json:"power"`
	Healthy         bool  `json:"healthy"`
	LatestModel     bool  `json:"latest_model"`
	Protected       bool  `json:"protected"`
	Reboots         int   `json:"reboots"`
	Wipes           int   `json:"wipes"`
}

// Machines returns the instances of one scale set, given by ID or name, in order of their IDs.
func (c *Cloud) Machines(targetID string) []Machine {
	defer c.enter()()
	s, err := c.target(targetID)
	if err != nil {
		return nil
	}
	machines := make([]Machine, len(s.machines))
	for i, m := range s.machines {
		machines[i] = Machine{
			ID: m.instanceID, Zone: m.zone, Size: m.model.size, Image: m.disk.family, ImageVersion: m.disk.version,
			UserData: m.model.userData, CustomData: m.firstBoot.customData, ProtectedSettings: m.model.protectedSettings(),
			BackendPools: backendPools(m.network), DataDisks: len(m.model.luns()), DataDisksIntact: !m.lostData,
			Power: m.power, Healthy: m.serving(), LatestModel: m.model.key == s.model.key, Protected: m.protected(),
			Profile: m.trueProfile(), Reboots: m.reboots, Wipes: m.wipes,
		}
	}
	return machines
}

func (m *model) protectedSettings() map[string]json.RawMessage {
	settings := map[string]json.RawMessage{}
	for _, e := range listOf[object](m.profile, extensionsPath) {
		if secret := at(e, protectedPath); secret != nil {
			settings[text(e, "name")] = encode(secret)
		}
	}
	return settings
}
