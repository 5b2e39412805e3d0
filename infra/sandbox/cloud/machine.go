package cloud

import (
	"slices"
	"strconv"
	"time"
)

// Power is a machine's power state.
type Power string

// The power states that a machine rests in.
const (
	Running     Power = "running"
	Stopped     Power = "stopped"
	Deallocated Power = "deallocated"
)

// health is the state of a machine's application, in the health extension's words.
type health string

const (
	healthy      health = "healthy"
	unhealthy    health = "unhealthy"
	initializing health = "initializing"
	unknown      health = "unknown"
)

// ailment is a fault of the machine itself, whatever it runs.
type ailment int

const (
	sound   ailment = iota
	curable         // by a reboot
	incurable
)

// setup is what a machine runs. Work replaces it whole when it finishes.
type setup struct {
	model     *model
	disk      image  // what the OS disk was made from
	firstBoot *model // the model that the OS disk first booted with
	network   object
}

type report struct {
	health health
	at     time.Time
}

type machine struct {
	set                  *scaleSet
	id, instanceID, zone string
	number               int

	setup
	power      Power
	protection object
	app        health
	ailment    ailment
	release    *Release
	life       int // counts the application's starts, to void the events of earlier ones
	gone       bool
	added      bool // since the simulation began
	repaired   int  // how often it, and those it replaced, have been repaired

	task    *task   // under way
	waiting []*task // next, in order
	done    map[string]int

	// What Azure shows. An instance from a fleet file is shown as given until it changes.
	doc, givenView          object
	given                   setup
	etag                    int
	provisioning, failure   string
	provisionedAt, bootedAt time.Time
	report                  report
	rendered                rendering
	buckets                 buckets

	record
	vmState
}

func (c *Cloud) addMachine(s *scaleSet, number int, zone string) *machine {
	id := strconv.Itoa(number)
	settled := c.start.Add(-settledSince)
	m := &machine{
		set: s, id: s.id + "/virtualMachines/" + id, instanceID: id, number: number, zone: zone,
		power: Running, app: unknown, etag: 1, provisioning: succeeded, provisionedAt: settled, bootedAt: settled,
		done: map[string]int{}, buckets: buckets{},
	}
	s.machines, s.byID[id] = append(s.machines, m), m
	s.nextNumber = max(s.nextNumber, number+1)
	if s.flexible() {
		c.nameVM(m, c.freeMemberName(m))
	}
	return m
}

// newMachine adds an instance on the set's model.
func (c *Cloud) newMachine(s *scaleSet) *machine { return c.newMachineIn(s, s.emptiestZone()) }

func (c *Cloud) newMachineIn(s *scaleSet, zone string) *machine {
	m := c.addMachine(s, s.nextNumber, zone)
	m.setup = c.freshSetup(s.model)
	m.report = report{unknown, c.now}
	m.doc = c.instanceBase(m)
	return m
}

func (c *Cloud) freshSetup(model *model) setup {
	return setup{model: model, disk: c.resolve(model.image), firstBoot: model, network: model.network()}
}

func (c *Cloud) removeMachine(m *machine) {
	s := m.set
	s.machines = slices.DeleteFunc(s.machines, func(other *machine) bool { return other == m })
	delete(s.byID, m.instanceID)
	m.gone = true
	disks := 0
	for _, disk := range listOf[object](m.model.profile, dataDisksPath) {
		if !m.added && text(disk, "deleteOption") != "Detach" {
			disks++
		}
	}
	c.count(s, func(score *Score) {
		score.Deleted, score.DataDisksDeleted = score.Deleted+1, score.DataDisksDeleted+disks
	})
	m.life++
	c.changed(m)
}

func (m *machine) protected() bool { return flag(m.protection, "protectFromScaleSetActions") }

func (m *machine) leaving() bool {
	return (m.task != nil && m.task.deletes()) || slices.ContainsFunc(m.waiting, (*task).deletes)
}

// serving says whether the application answers, whatever Azure shows.
func (m *machine) serving() bool {
	return m.power == Running && m.app == healthy && (m.task == nil || !m.task.interrupts)
}

// settleIn gives a machine of the fleet file the state that it has at the start.
func (c *Cloud) settleIn(m *machine) {
	view := m.givenView
	if m.power == Running {
		m.expected = true
		c.adoptRelease(m)
		c.appStarted(m)
	}
	m.report.at = m.bootedAt.Add(time.Minute)
	m.givenView = view
}

// adoptRelease notes which of the scenario's releases the machine now runs, if any.
func (c *Cloud) adoptRelease(m *machine) (isNew bool) {
	var release *Release
	if i := slices.IndexFunc(c.scenario.Releases, func(r Release) bool { return r.appliesTo(m.setup) }); i >= 0 {
		release = &c.scenario.Releases[i]
	}
	isNew, m.release = release != m.release, release
	if isNew {
		c.alarm(release, func() bool { return !m.gone && m.release == release })
	}
	if release != nil && release.harmful() && !m.harmed {
		m.harmed = true
		c.count(m.set, func(s *Score) { s.Harmed++ })
	}
	return isNew
}

// runApp follows work that has left a machine running.
func (c *Cloud) runApp(m *machine, booted bool) {
	isNew := c.adoptRelease(m)
	wait := c.duration(m.id, paceProbe, m.etag)
	if !booted && !isNew {
		c.inThisLife(m, wait, func() {
			if m.app != initializing {
				c.setHealth(m, m.app)
			}
		})
		return
	}
	m.life++
	if booted || m.app == initializing {
		wait = c.bootTime(m.id, m.done["boot"])
		m.done["boot"]++
	}
	slow := m.release != nil && m.release.Slow > 0
	if slow {
		wait += m.release.Slow
	}
	if booted || slow {
		m.app = initializing
		if !c.scenario.HealthLingers {
			m.report = report{initializing, c.now}
		}
	}
	c.inThisLife(m, wait, func() { c.appStarted(m) })
}

func (c *Cloud) appStarted(m *machine) {
	if m.ailment != sound {
		m.takenDown = false // From here on it is down by its own fault, not by the call's.
	}
	if m.ailment != sound || (m.release != nil && m.release.neverServes()) {
		c.setHealth(m, unhealthy)
		return
	}
	c.setHealth(m, healthy)
	if m.release != nil && m.release.BadAfter > 0 {
		c.inThisLife(m, m.release.BadAfter, func() { c.appCrashed(m) })
	}
}

func (c *Cloud) appCrashed(m *machine) {
	m.life++ // A heal may have set a second timer.
	c.setHealth(m, unhealthy)
	if m.release != nil && m.release.DownFor > 0 {
		c.inThisLife(m, m.release.DownFor, func() { c.appStarted(m) })
	}
}

// inThisLife schedules an event that is void once the application stops or starts again.
func (c *Cloud) inThisLife(m *machine, d time.Duration, run func()) {
	life := m.life
	c.after(d, func() {
		if m.life == life {
			run()
		}
	})
}

func (c *Cloud) setHealth(m *machine, h health) {
	m.app = h
	if m.task == nil || !m.task.interrupts { // a machine that is rebooting reports nothing
		m.report = report{h, c.now}
	}
	c.changed(m)
	if h == unhealthy {
		c.watchRepairs(m.set)
	}
}

func (c *Cloud) powerDown(m *machine, power Power) {
	m.power, m.app = power, unknown
	m.life++
}

// changed must follow every change to a machine.
func (c *Cloud) changed(m *machine) {
	m.rendered, m.givenView = rendering{}, nil
	c.rescore(m)
	c.tellHealth(m)
}
