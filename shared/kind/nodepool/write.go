package nodepool

import (
	"slices"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
)

// unwritten returns the changes that the run has yet to make in a direction. Going
// back, a value that is no longer the one that the rollout wrote is left alone.
func (ds *DriverState) unwritten(direction scheduler.Direction, pool Pool) []field.Change {
	back := direction == scheduler.Back
	changes := slices.DeleteFunc(slices.Clone(ds.Changes), func(c field.Change) bool { return Fields.Shows(c, pool) != back })
	if back {
		return field.Inverse(changes)
	}
	return changes
}

// Body returns what to PUT for an operation, given the pool as it is now. AKS
// has no PATCH, so all of the pool is carried over, on condition of its ETag.
func (ds *DriverState) Body(run *scheduler.Run, op *scheduler.Operation, pool Pool) ([]byte, error) {
	switch op.Action.Verb {
	case VerbCreate:
		wanted := ds.wanted(run.Direction)
		return wanted.marked(ds.Owner, ds.Name).fixedAt(wanted.count()), nil
	case VerbHold:
		return pool.body().noted(ds.Owner).fixedAt(pool.count()), nil
	case VerbNote:
		return ds.renoted(run.Direction, op.Units[0], pool.body()), nil
	case VerbSettle:
		return ds.settled(run.Direction, op.Units[0], pool.body()), nil
	}
	body, err := apply(ds.unwritten(run.Direction, pool), pool.body().unmarked())
	if body.autoscaled() && pool.autoscaled() {
		body = body.without("count") // The autoscaler may have moved it since the read.
	}
	return body, err
}

// Owns reports whether the run may write or delete a pool as it is now.
func (ds *DriverState) Owns(name string, pool Pool) bool {
	if !ds.tracked(name) {
		return ds.isMarked(pool)
	}
	inPlace := len(ds.Moves) == 0
	return inPlace || ds.deleting(name) || ds.Digests[name] == pool.digest()
}

// apply makes changes to a pool's body, and drops the settings that AKS would
// refuse with the new values.
func apply(changes []field.Change, body Pool) (Pool, error) {
	doc, err := Fields.Apply(changes, body)
	after := Pool(doc)
	switch {
	case body.spot() && !after.spot():
		after = after.regular()
	case !body.spot() && after.spot(): // AKS gives every regular pool a surge, and refuses one for Spot.
		after = after.without("upgradeSettings.maxSurge", "upgradeSettings.maxUnavailable")
	}
	if !after.autoscaled() {
		after = after.unbounded()
	}
	return after, err
}
