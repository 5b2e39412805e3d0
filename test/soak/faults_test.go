package soak

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/state/store"
)

// A fault is what the platform does to one call.
type fault string

const (
	crashBefore  fault = "crash before"
	crashAfter   fault = "crash after"
	failure      fault = "failure of"
	lostReply    fault = "lost reply to"
	secondWorker fault = "second worker in"
	stall        fault = "stall in"
	conflict     fault = "conflict in"
	outage       fault = "store outage from"
	lostMessage  fault = "loss of"
	// These come with twists, and so are not among allFaults.
	staleRead fault = "stale answer to"
	stateLoss fault = "loss of the state"
)

var allFaults = []fault{crashBefore, crashAfter, failure, lostReply, secondWorker, stall, conflict, outage, lostMessage}

const (
	// maxSkew is how far workers' clocks may be apart.
	maxSkew = 15 * time.Second
	// maxStaleness is how old an answer to a read may be.
	maxStaleness = 20 * time.Second
)

var errInjected = errors.New("connection reset by the simulation")

// A platform is the unreliable ground that the engine runs on until a set time.
type platform struct {
	*run
	until time.Time
	// faults are those of this seed. Leaving some out lets the others go deeper.
	faults []fault
	// rarity is how many writes there are to each fault. Reads meet fewer.
	rarity int
	skews  bool

	mu        sync.Mutex // guards the rest, since the engine reads in parallel
	seen      map[string]uint64
	storeBack time.Time
	depth     int
}

func (r *run) shake() {
	p := &platform{run: r, until: r.Clock.Now().Add(r.period), rarity: pick(r.dice, 4, 10, 30), skews: r.oneIn(3), seen: map[string]uint64{}}
	for _, f := range allFaults {
		if r.oneIn(2) {
			p.faults = append(p.faults, f)
		}
	}
	r.Hook = p.hook
	if r.staleness > 0 {
		r.Stale = p.stale
	}
	if r.oneIn(2) {
		r.Redeliver = func(m queue.Message) (time.Duration, bool) {
			d := p.diceFor("redeliver " + m.ID)
			return d.upTo(5*time.Minute) - time.Second, r.Clock.Now().Before(p.until) && d.oneIn(4)
		}
	}
}

// diceFor returns dice that do not depend on the order of parallel calls.
func (p *platform) diceFor(what string) dice {
	key := fmt.Sprint(p.Clock.Now().UnixNano(), what)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen[key]++
	return diceOf(p.seed, fmt.Sprint(p.seen[key], key))
}

func (p *platform) hook(c rehearsal.Call, do func() error) error {
	p.watchSpares(c)
	if p.dies(do) {
		return rehearsal.ErrCrash
	}
	if !p.Clock.Now().Before(p.until) || len(p.faults) == 0 {
		return do()
	}
	if (c.Kind == rehearsal.StoreRead || c.Kind == rehearsal.StoreCommit) && p.storeIsDown() {
		return errInjected
	}
	what := string(c.Kind) + " " + c.Name
	d, rarity := p.diceFor(what), p.rarity
	if !acts(c) {
		rarity *= 12
	} else if c.Kind != rehearsal.AzureCall {
		rarity *= 3
	}
	f := pick(d, p.faults...)
	if !d.oneIn(rarity) || !p.fits(f, c) {
		return do()
	}
	p.note(f, "%s %.200s", f, what)
	if (f == failure || f == lostReply) && reachesKubernetes(c) {
		p.cutOff.Store(true)
	}
	return p.strike(f, d, c, do)
}

// stale spares Kubernetes, whose lists are consistent by contract.
func (p *platform) stale(c rehearsal.Call, age time.Duration) bool {
	if age > p.staleness || reachesKubernetes(c) || !p.Clock.Now().Before(p.until) || !p.diceFor("stale "+c.Name).oneIn(3) {
		return false
	}
	p.note(staleRead, "%s %.200s, %s old", staleRead, c.Name, age)
	return true
}

// acts reports whether a call changes something. The engine makes such calls one at a time.
func acts(c rehearsal.Call) bool {
	return c.Writes && !strings.Contains(c.Name, "accessreviews") && !strings.Contains(c.Name, "listClusterUserCredential")
}

// reachesKubernetes reports whether a call goes to a cluster, or fetches what it takes to open one.
func reachesKubernetes(c rehearsal.Call) bool {
	return strings.Contains(c.Name, " /kubernetes/") || strings.Contains(c.Name, "listClusterUserCredential") ||
		strings.HasSuffix(c.Name, "/managedClusters/"+cluster)
}

func (p *platform) fits(f fault, c rehearsal.Call) bool {
	switch f {
	case secondWorker, stall:
		// The engine's own partition is first written during parallel planning.
		return acts(c) && p.depth < 2 && c.Name != "engine"
	case conflict, outage:
		return c.Kind == rehearsal.StoreCommit
	case lostMessage:
		return c.Kind == rehearsal.QueueSend
	default:
		return true
	}
}

func (p *platform) strike(f fault, d dice, c rehearsal.Call, do func() error) error {
	if p.slowClocks && acts(c) {
		p.Skew = -d.upTo(maxSkew)
	} else if p.skews && acts(c) {
		p.Skew = d.upTo(maxSkew)
	}
	switch f {
	case crashBefore:
		return rehearsal.ErrCrash
	case crashAfter:
		_ = do()
		return rehearsal.ErrCrash
	case lostReply:
		_ = do()
	case conflict:
		return store.ErrConflict
	case lostMessage:
		return nil
	case outage:
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.storeBack = p.Clock.Now().Add(d.upTo(2 * time.Minute)); p.storeBack.After(p.until) {
			p.storeBack = p.until
		}
	case secondWorker:
		return p.around(d, do, func() error { return p.Duplicate(p.ctx) })
	case stall:
		return p.stall(d, c, do)
	}
	return errInjected
}

// stall freezes a worker while others carry on. A call with a deadline is
// either a little slow or times out, having taken effect or not.
func (p *platform) stall(d dice, c rehearsal.Call, do func() error) error {
	long := d.oneIn(2)
	length := d.upTo(20 * time.Second)
	if long {
		length += d.upTo(6 * time.Minute)
	}
	wait := func() error { return errors.Join(p.Restart(), p.RunFor(p.ctx, length)) }
	if !long || !c.Timed {
		return p.around(d, do, wait)
	}
	if d.oneIn(2) {
		_ = do()
	}
	return p.around(d, func() error { return context.DeadlineExceeded }, wait)
}

// around lets something else happen just before or just after a call.
func (p *platform) around(d dice, do, meanwhile func() error) error {
	p.depth++
	defer func() { p.depth-- }()
	if d.oneIn(2) {
		p.must(meanwhile())
		return do()
	}
	err := do()
	p.must(meanwhile())
	return err
}

func (p *platform) storeIsDown() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.Clock.Now().Before(p.storeBack)
}
