package nodepool

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

// unwritten returns the changes that a course has yet to make. Going back, a
// value that is no longer ours is left alone.
func (m *DriverState) unwritten(course scheduler.Direction, pool Pool) []field.Change {
	back := course == scheduler.Back
	changes := slices.DeleteFunc(slices.Clone(m.Changes), func(c field.Change) bool { return Fields.Shows(c, pool) != back })
	if back {
		return field.Inverse(changes)
	}
	return changes
}

// Body returns what to PUT for an operation, given the pool as it is now. AKS
// has no PATCH, so all of the pool is carried over, on condition of its ETag.
func (m *DriverState) Body(run *scheduler.Run, op *scheduler.Operation, pool Pool) ([]byte, error) {
	switch op.Action.Verb {
	case VerbCreate:
		wanted := m.wanted(run.Direction)
		return wanted.marked(m.Owner, m.Name).fixedAt(wanted.count()), nil
	case VerbHold:
		return pool.body().noted(m.Owner).fixedAt(pool.count()), nil
	case VerbNote:
		return m.renoted(run.Direction, op.Units[0], pool.body()), nil
	case VerbSettle:
		return m.settled(run.Direction, op.Units[0], pool.body()), nil
	}
	body, err := apply(m.unwritten(run.Direction, pool), pool.body().unmarked())
	if body.autoscaled() && pool.autoscaled() {
		body = body.without("count") // The autoscaler may have moved it since the read.
	}
	return body, err
}

// Owns reports whether the run may write or delete a pool as it is now.
func (m *DriverState) Owns(name string, pool Pool) bool {
	guard := m.Guards[name]
	return guard == "" && m.marked(pool) || guard != "" && (guard == pool.guard() || m.doomed(name) || len(m.Moves) == 0)
}

// apply makes changes to a pool's body.
func apply(changes []field.Change, body Pool) (Pool, error) {
	doc, err := Fields.Apply(changes, body)
	if body.spot() && !Pool(doc).spot() {
		doc = Pool(doc).regular()
	}
	if !body.spot() && Pool(doc).spot() { // AKS refuses both for Spot, yet gives every other pool a surge.
		doc = Pool(doc).without("upgradeSettings.maxSurge", "upgradeSettings.maxUnavailable")
	}
	if body = doc; !body.autoscaled() {
		body = body.unbounded()
	}
	return body, err
}
