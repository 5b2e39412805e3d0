package nodepool

import (
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
)

// updateState brings the driver state up to date with the pools that were read.
func (o *observation) updateState() {
	if o.run.Direction != scheduler.Back {
		o.RollbackMoves = nil
	}
	o.rehash()
	for _, name := range o.names() {
		o.track(name)
	}
	o.refreshBodies()
}

// track records whether a pool has been built, is being deleted or has gone.
func (o *observation) track(name string) {
	pool := o.Pools[name]
	deleteSent := slices.ContainsFunc(o.run.Ops, func(op *scheduler.Operation) bool {
		return op.Action.Verb == VerbDelete && op.Units[0] == name && op.Status != scheduler.Rejected
	})
	wasDeleting := o.deleting(name)
	o.Deleting = slices.DeleteFunc(o.Deleting, func(other string) bool { return other == name })
	switch {
	case pool == nil, wasDeleting && pool.state() == "creating": // It has gone, though a new pool may have its name.
		if name == o.Name && o.tracked(name) {
			o.Replaced = true
		}
		delete(o.Digests, name)
	case deleteSent, pool.state() == "deleting", wasDeleting && !pool.succeeded():
		o.Deleting = append(o.Deleting, name)
	case !o.tracked(name) && o.isMarked(pool) && pool.succeeded():
		o.Digests[name] = pool.digest()
	}
}

// refreshBodies copies the original pool's present count and tags into the bodies
// from which pools are built. The digest leaves those out, so they may have changed.
func (o *observation) refreshBodies() {
	original := o.Pools[o.Name]
	exists := original != nil && o.Before != nil && !o.Replaced
	if !exists || o.Digests[o.Name] != original.digest() {
		return
	}
	o.Before = o.Before.with("count", []byte(original.get("count").Raw))
	if tags := original.unmarked().Tags(); tags.IsObject() {
		o.Before = o.Before.with("tags", []byte(tags.Raw))
	}
	if o.After != nil {
		o.After, _ = apply(o.Changes, o.Before) // The plan has applied the same changes.
	}
}

// rehash recomputes digests that another version of azroll stored, so that an
// upgrade does not look like someone's edit. It keeps a known mismatch visible.
func (o *observation) rehash() {
	if o.HashVersion == plan.HashVersion || o.DigestMismatch {
		return
	}
	for name := range o.Digests {
		if pool := o.Pools[name]; pool != nil {
			o.Digests[name] = pool.digest()
		}
	}
	o.HashVersion = plan.HashVersion
}

// usable reports whether a pool exists, is the run's, and is not being deleted.
func (o *observation) usable(name string) bool {
	return o.Pools[name] != nil && o.tracked(name) && !o.deleting(name)
}

// conflict says what someone else has done to the run's pools that must pause it.
func (o *observation) conflict() *plan.Reason {
	if o.run.Direction == scheduler.Stop {
		return nil
	}
	forward := o.run.Direction == scheduler.Forward
	// A change in place alters the digest itself, so it is checked only before the first write.
	checkDigest := len(o.Moves) > 0 || forward && o.run.Writes == 0
	for _, name := range o.names() {
		pool := o.Pools[name]
		foreignNote := pool.note().Intrudes("pool "+name, o.authors()...)
		ours := o.tracked(name) || o.isMarked(pool)
		switch {
		case foreignNote != nil && forward:
			return foreignNote
		case pool == nil, ours && o.deleting(name):
		case !ours:
			return plan.Because(plan.ModelChanged, "someone else has made a pool named %s, which azroll will not touch", name)
		case checkDigest && o.tracked(name) && o.Digests[name] != pool.digest():
			return plan.Because(plan.ModelChanged, "someone else changed pool %s; azroll will neither lose that change nor spread it", name)
		}
	}
	return nil
}
