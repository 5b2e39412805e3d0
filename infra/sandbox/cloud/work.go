package cloud

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Action is work on an instance, named as in its URL.
type Action string

// The actions of a scale set.
const (
	Upgrade    Action = "manualupgrade"
	Reimage    Action = "reimage"
	ReimageAll Action = "reimageall"
	Restart    Action = "restart"
	Start      Action = "start"
	PowerOff   Action = "poweroff"
	Deallocate Action = "deallocate"
	Delete     Action = "delete"

	create  Action = "create"
	scaleIn Action = "scale in"
)

// task is one machine's share of an operation.
type task struct {
	op      *operation
	machine *machine
	action  Action

	effect // known once it begins
	began  time.Time
	ripe   bool // its time is up, though merged work may hold it back
	over   bool
}

// effect is what a task does to its machine.
type effect struct {
	target       setup
	power        Power
	pace         pace
	interrupts   bool // the application is off meanwhile
	boots, wipes bool
}

func (t *task) deletes() bool { return t.action == Delete || t.action == scaleIn }

func (t *task) resizes() bool { return !strings.EqualFold(t.target.model.size, t.machine.model.size) }

func (c *Cloud) effectOf(m *machine, action Action, exactVersion string) effect {
	e := effect{target: m.setup, power: m.power, pace: paceUpdate}
	boot := func(p pace) { e.pace, e.power, e.boots, e.interrupts = p, Running, true, true }
	wipe := func(from image) {
		boot(paceReimage)
		e.wipes, e.target.disk, e.target.firstBoot = true, from, e.target.model
		if e.target.model.windows() {
			e.pace = paceWindowsReimage
		}
	}
	switch action {
	case Upgrade:
		next := m.set.model
		e.target.model, e.target.network = next, next.network()
		if !strings.EqualFold(next.size, m.model.size) || (m.power == Running && reattachesOSDisk(m.model, next)) {
			boot(paceRestart)
		}
		if disk := c.resolve(next.image); next.image != m.model.image && disk != m.disk && !c.scenario.UpgradeKeepsDisk {
			wipe(disk)
		}
	case Reimage, ReimageAll:
		wipe(c.reimageSource(m, exactVersion))
	case Restart:
		boot(paceRestart)
	case Start:
		if m.power != Running {
			boot(paceRestart)
		}
	case create:
		boot(paceCreate)
		if m.set.phase == creating {
			e.pace = paceCreateSet
		}
	case PowerOff:
		e.pace, e.power, e.interrupts = paceStop, Stopped, true
	case Deallocate:
		e.pace, e.power, e.interrupts = paceStop, Deallocated, true
	case Delete, scaleIn:
		e.pace, e.interrupts = paceDelete, true
	}
	// An ephemeral OS disk lives on the host, so a resize provisions it anew.
	if e = m.vmEffect(action, e); e.boots && m.model.ephemeral() && !strings.EqualFold(e.target.model.size, m.model.size) {
		wipe(e.target.disk)
	}
	return e
}

// reimageSource follows the instance's own model, which may lag the set's.
func (c *Cloud) reimageSource(m *machine, exactVersion string) image {
	from := m.model.image
	switch {
	case exactVersion != "":
		return image{from.family, exactVersion}
	case from.version == latest && from.family == m.disk.family && c.scenario.ReimageKeepsVersion:
		return m.disk
	}
	return c.resolve(from)
}

// beginNext starts a machine's next task. A machine does one thing at a time, in order.
func (c *Cloud) beginNext(m *machine) {
	if m.task != nil || len(m.waiting) == 0 || !m.waiting[0].op.started {
		return
	}
	t := m.waiting[0]
	m.task, m.waiting = t, m.waiting[1:]
	t.effect, t.began = c.effectOf(m, t.action, t.op.exactVersion), c.now
	m.set.working = append(m.set.working, t)
	m.takenDown = m.takenDown || (m.expected && !m.down)
	if t.action == scaleIn {
		m.expected = false
	}
	c.changed(m)
	c.after(cmp.Or(t.op.hang, c.duration(m.id, t.pace, m.done[t.pace.kind])), func() {
		t.ripe = true
		c.finishRipe(m.set)
	})
}

// finishRipe finishes the tasks whose time is up. Merged work waits for the last of them.
func (c *Cloud) finishRipe(s *scaleSet) {
	if c.scenario.Overlap == Merged && slices.ContainsFunc(s.working, func(t *task) bool { return !t.ripe && t.op.hang == 0 }) {
		return
	}
	var ripe []*task
	for _, t := range s.working {
		if t.ripe {
			ripe = append(ripe, t)
		}
	}
	for _, t := range ripe {
		c.finish(t)
	}
	for _, t := range ripe {
		c.beginNext(t.machine)
		c.partDone(t.op)
	}
}

func (c *Cloud) finish(t *task) {
	m := t.machine
	t.detach()
	m.done[t.pace.kind]++
	m.etag++
	m.provisioning, m.failure, m.provisionedAt = succeeded, "", c.now
	switch {
	case t.op.doom != nil:
		m.provisioning, m.failure = failed, t.op.doom.Code
		c.resume(m)
	case t.deletes():
		c.deleteMachine(m, t.action == Delete)
	default:
		c.takeEffect(t)
	}
	c.changed(m)
	if c.scenario.InstanceChangesEtag {
		c.after(c.duration(m.id, paceEtag, m.etag), func() { m.set.etag++ })
	}
}

func (c *Cloud) takeEffect(t *task) {
	m := t.machine
	c.scoreWork(t)
	m.takeAsked(t)
	if t.action == Upgrade || t.wipes {
		m.setup = t.target
	}
	switch {
	case t.boots:
		m.power, m.bootedAt = Running, c.now
		if m.ailment == curable {
			m.ailment = sound
		}
	case t.interrupts:
		c.powerDown(m, t.power)
	}
	if m.power != Running {
		return
	}
	c.runApp(m, t.boots)
	if m.release != nil && m.release.ProvisioningFails {
		m.provisioning, m.failure = failed, "VMExtensionProvisioningError"
		t.op.failOn(m, "VM has reported a failure when processing an extension.")
	}
}

// detach takes a task off its machine, with no effect of its own.
func (t *task) detach() {
	m := t.machine
	isThis := func(other *task) bool { return other == t }
	m.waiting, m.set.working = slices.DeleteFunc(m.waiting, isThis), slices.DeleteFunc(m.set.working, isThis)
	if m.task == t {
		m.task = nil
	}
	t.over = true
}

// resume follows work that had no effect: the machine reports what it could not meanwhile.
func (c *Cloud) resume(m *machine) {
	if (m.app == healthy || m.app == unhealthy) && m.report.health != m.app {
		m.report = report{m.app, c.now}
	}
	c.changed(m)
}

// deleteMachine removes an instance, and with it the work that it still had to do.
func (c *Cloud) deleteMachine(m *machine, lowersCapacity bool) {
	s := m.set
	orphans := slices.Clone(m.waiting)
	if m.task != nil {
		orphans = append(orphans, m.task)
	}
	for _, t := range orphans {
		t.detach()
	}
	c.removeMachine(m)
	if lowersCapacity {
		s.doc = with(s.doc, "sku.capacity", max(s.capacity()-1, 0))
		s.etag++
	}
	for _, t := range orphans {
		c.partDone(t.op)
	}
}
