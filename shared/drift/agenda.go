package drift

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/state/store"
)

const (
	// checkGap separates the checks in each of a subscription's two lanes. A check
	// takes a handful of reads, of the 25 a second that Resource Manager allows.
	checkGap = time.Second
	// recheckEvery is how often a target is read anyway, for what Resource Graph does not show, such as user data.
	recheckEvery = 24 * time.Hour
	// unlisted stands for the fingerprint of a target that the inventory lacks.
	unlisted = "unlisted"
)

// A booking is a check that a sweep has decided on.
type booking struct {
	Target resource.ID `json:"target"`
	Seen   string      `json:"seen,omitempty"`
	At     time.Time   `json:"at"`
}

// An agenda paces the checks of one subscription, from one sweep to the next.
type agenda struct {
	// Prompt and Routine are the next free times in two lanes, so that a change
	// does not wait behind the hours that a large fleet's first checks take.
	Prompt  time.Time `json:"prompt,omitzero"`
	Routine time.Time `json:"routine,omitzero"`
	// Booked holds the times of checks that are on their way, in Unix seconds by watch row.
	Booked map[string]int64 `json:"booked,omitempty"`
}

// needs reports whether the review of a page needs a stored watch. To decode
// them all for each page would take the square of the fleet's size.
func (d *agenda) needs(page inventory.Page) func(store.Record) bool {
	listed := make(map[string]bool, len(page.Targets))
	for _, t := range page.Targets {
		listed[state.WatchRow(t.ID)] = true
	}
	return func(r store.Record) bool {
		if _, booked := d.Booked[r.Row]; booked || listed[r.Row] {
			return true
		}
		id, err := resource.Parse(gjson.GetBytes(r.Value, "value.drift.target").Str)
		return err != nil || page.Covers(id)
	}
}

// review books the checks that a page of the inventory calls for.
func (d *agenda) review(page inventory.Page, watches []*state.Row[watch], now time.Time) []booking {
	known := make(map[string]*watch, len(watches))
	for _, w := range watches {
		known[w.Name] = &w.Value
	}
	d.strikeOff(known, now)

	var bookings []booking
	consider := func(id resource.ID, seen string, w *watch) {
		name := state.WatchRow(id)
		if _, booked := d.Booked[name]; booked {
			return
		}
		if lane := d.laneFor(w, seen, now); lane != nil {
			if lane.Before(now) {
				*lane = now
			}
			bookings = append(bookings, booking{id, seen, *lane})
			d.Booked[name] = lane.Unix()
			*lane = lane.Add(checkGap)
		}
	}
	for _, t := range page.Targets {
		name := state.WatchRow(t.ID)
		consider(t.ID, t.Fingerprint, known[name])
		delete(known, name)
	}
	for _, stored := range watches {
		// What is left in known is watched, but not listed on this page.
		w := known[stored.Name]
		if w == nil {
			continue
		}
		matters := w.OptedIn || w.Applied || !w.settled()
		if matters && page.Covers(w.Drift.Target) {
			consider(w.Drift.Target, unlisted, w)
		}
	}
	return bookings
}

// strikeOff drops the bookings whose checks have happened, or are so late as to be lost.
func (d *agenda) strikeOff(known map[string]*watch, now time.Time) {
	if d.Booked == nil {
		d.Booked = map[string]int64{}
	}
	maps.DeleteFunc(d.Booked, func(name string, at int64) bool {
		w := known[name]
		return w != nil && w.Drift.Checked.Unix() >= at || now.Sub(time.Unix(at, 0)) > lostAfter
	})
}

// laneFor returns the lane for a target's check, or nil if it needs none. w is
// nil for a new target, and seen is empty where the inventory could not tell.
func (d *agenda) laneFor(w *watch, seen string, now time.Time) *time.Time {
	switch {
	case w == nil:
		return &d.Routine
	case !w.Due.IsZero() && now.Sub(w.Due) <= lostAfter:
		return nil // An event's check is on its way.
	case cmp.Or(seen, w.Seen) != w.Seen, !w.Due.IsZero(), seen != unlisted && (!w.OptedIn || !w.Gone.IsZero()):
		return &d.Prompt
	case !w.settled(), !now.Before(nextRecheck(w.Drift.Target, w.Drift.Checked)):
		return &d.Routine
	}
	return nil
}

// nextRecheck is a target's own time of day, at least half a day after its last
// check. Targets that were checked together thus do not fall due together.
func nextRecheck(id resource.ID, checked time.Time) time.Time {
	offset := scatter(id.Key(), recheckEvery)
	return checked.Add(recheckEvery/2 - offset).Truncate(recheckEvery).Add(recheckEvery + offset)
}

// scatter spreads keys evenly, and repeatably, from zero to span.
func scatter(key string, span time.Duration) time.Duration {
	sum := sha256.Sum256([]byte(key))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(span+1))
}
