package cloud

import "slices"

// resize adds the work that brings a set to its capacity. Scaling in follows Azure's default
// policy: the highest ID in the fullest zone goes first.
func (c *Cloud) resize(s *scaleSet, op *operation) {
	staying := s.staying()
	missing := s.wanted() - len(staying)
	if missing <= 0 {
		slices.Reverse(staying)
		s.shed(op, staying)
		return
	}
	overprovisions := flag(s.doc, "properties.overprovision") && !s.flexible()
	if overprovisions {
		missing += (missing + 4) / 5
	}
	var made []*machine
	for range missing {
		made = append(made, c.order(op, s.emptiestZone()))
	}
	if overprovisions {
		op.then = func() { c.trim(s, made) }
	}
}

// order adds the creation of an instance, on the set's model, to an operation.
func (c *Cloud) order(op *operation, zone string) *machine {
	m := c.newMachineIn(op.set, zone)
	m.power, m.provisioning, m.added = Deallocated, creating, true
	op.add(m, create)
	c.count(op.set, func(s *Score) { s.Created++ })
	return m
}

// trim deletes the extra instances of an overprovisioned set: those that came up last.
func (c *Cloud) trim(s *scaleSet, made []*machine) {
	made = slices.DeleteFunc(made, func(m *machine) bool { return m.gone || m.leaving() })
	slices.SortStableFunc(made, func(a, b *machine) int { return b.provisionedAt.Compare(a.provisionedAt) })
	op := c.newOperation(s, nil)
	s.shed(op, made)
	c.runOwn(op, nil)
}

// wanted is the capacity once the instances that clients are deleting have lowered it.
func (s *scaleSet) wanted() int {
	deletes := func(t *task) bool { return t != nil && t.action == Delete }
	return max(0, s.capacity()-countWhere(s.machines, func(m *machine) bool { return deletes(m.task) || slices.ContainsFunc(m.waiting, deletes) }))
}

// shed adds the deletion of as many candidates as the set has instances beyond its capacity.
func (s *scaleSet) shed(op *operation, candidates []*machine) {
	staying := s.staying()
	count := zoneCounts(staying)
	candidates = slices.DeleteFunc(candidates, func(m *machine) bool {
		return m.protected() || flag(m.protection, "protectFromScaleIn")
	})
	for range min(len(staying)-s.wanted(), len(candidates)) {
		m := nextToGo(candidates, count)
		candidates = slices.DeleteFunc(candidates, func(other *machine) bool { return other == m })
		count[m.zone]--
		op.add(m, scaleIn)
	}
}

// runOwn begins work that the platform does by itself. It neither waits for clients'
// operations nor preempts them.
func (c *Cloud) runOwn(op *operation, then func()) {
	op.parts, op.then = len(op.tasks)+1, then
	for _, t := range op.tasks {
		t.machine.waiting = append(t.machine.waiting, t)
	}
	c.begin(op)
}
