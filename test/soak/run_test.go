package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// The names of each seed's rollout, and of one that competes with it.
const (
	name  = "change"
	rival = "rival"
)

// A run is one seed being played.
type run struct {
	*trial
	*rehearsal.World
	dice
	ctx  context.Context
	seed uint64
	// before holds the machines of each set and VM as they were found.
	before map[string][]cloud.Machine
	// withSpares holds the scores that watchSpares has kept.
	withSpares map[string]cloud.Score
	// ordered holds the orders that may have reached the rollout.
	ordered map[scheduler.Verb]bool
	view    service.Rollout
	// cutOff is true once a connection to Kubernetes has been dropped.
	cutOff atomic.Bool
	// calls counts the engine's until its state is lost, and lostStory is its history then.
	calls     atomic.Int64
	lost      bool
	lostStory []string

	logMu      sync.Mutex // guards the rest
	log        []string
	struck     map[fault]int
	violations []string
}

// play runs a seed. What it finds is in the run's violations.
func play(ctx context.Context, seed uint64, twists ...string) *run {
	r := &run{
		dice: dice{rand.New(rand.NewPCG(seed, 0))}, ctx: ctx, seed: seed,
		before: map[string][]cloud.Machine{}, withSpares: map[string]cloud.Score{},
		ordered: map[scheduler.Verb]bool{}, struck: map[fault]int{},
	}
	r.trial = draw(r.dice)
	r.twist(seed, twists)
	r.must(r.play())
	return r
}

func (r *run) play() (err error) {
	if r.World, err = rehearsal.New(rehearsal.Options{Fleet: r.fleet, Seed: r.seed, Deployed: r.deployed, Events: r.deployed}); err != nil {
		return err
	}
	for _, set := range r.fleet.ScaleSets {
		r.before[set.Name] = r.Cloud.Machines(set.ID())
	}
	for _, vm := range r.fleet.VMs {
		r.before[vm.Name] = r.Cloud.Machines(vm.ID())
	}
	if err := r.fixKey("first"); err != nil {
		return err
	}
	r.shake()
	if r.follows {
		return r.playFollow()
	}
	if err := r.submit(name); err != nil {
		return err
	}
	for _, m := range r.moves {
		if err := errors.Join(r.runTo(m.at), r.make(m)); err != nil {
			return err
		}
	}
	if err := r.runTo(r.period); err != nil {
		return err
	}
	r.DeadLetters = nil // An outage may use up a message's deliveries. Nothing else may.
	if err := r.finish(); err != nil {
		return err
	}
	if err := r.restoreUnclaimed(); err != nil {
		return err
	}
	// Late messages must do no harm, and new instances have time to start.
	if err := r.RunFor(r.ctx, 6*time.Minute); err != nil {
		return err
	}
	if r.checkEnd(); r.overtaken {
		err = r.playNewer()
	}
	return errors.Join(err, r.Cloud.Err())
}

func (r *run) elapsed() time.Duration { return r.Clock.Now().Sub(rehearsal.Epoch) }

func (r *run) runTo(at time.Duration) error {
	const notices = 20 * time.Second // How soon the operator sees that the engine has died.
	for r.lossAt > 0 && !r.lost && r.elapsed() < at {
		if err := errors.Join(r.RunFor(r.ctx, min(notices, at-r.elapsed())), r.recoverState()); err != nil {
			return err
		}
	}
	return errors.Join(r.RunFor(r.ctx, max(0, at-r.elapsed())), r.recoverState())
}

func (r *run) submit(name string) error { return r.submitText(r.request(name)) }

// submitText repeats the command until it works, as an operator would.
func (r *run) submitText(text string) error {
	req, err := request.Parser{Tables: kinds.Tables}.Parse([]byte(text))
	if err != nil {
		return err
	}
	for {
		calm := r.elapsed() > r.period
		_, err := r.Service.Submit(r.ctx, service.Submission{Request: req})
		if err == nil || calm {
			return err
		}
		if err := errors.Join(r.RunFor(r.ctx, 10*time.Second), r.recoverState()); err != nil {
			return err
		}
	}
}

func (r *run) make(m move) error {
	switch {
	case m.amendment != "":
		_ = r.amendWith(m.amendment) // It may meet a fault.
		return nil
	case m.verb == scheduler.Approve:
		_ = r.approve() // So may this.
		return nil
	case m.verb != "":
		_ = r.order(m.verb) // It may be refused, or meet a fault.
		return nil
	case m.sweep:
		_ = r.Sweep(r.ctx) // It may meet a fault.
		return nil
	case m.rival:
		return r.submit(rival)
	}
	if view, err := r.Observer.Status(r.ctx, name); err != nil || view.State.Ended() && m.event.Heal == nil {
		return err
	}
	return r.interfere(m.target, m.event)
}

// interfere makes an event happen to a target, and keeps the account of it.
func (r *run) interfere(t *target, e cloud.Event) error {
	e.Target = t.id
	if e.ScaleIn > 0 && t.machines+t.added-t.removed < 2 {
		return nil
	}
	if err := r.Cloud.Inject(e); err != nil && strings.Contains(err.Error(), "has no instance") {
		return nil // Its machine has gone.
	} else if err != nil {
		return err
	}
	t.broken += len(e.Break) + len(e.Kill)
	t.harmed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.harmed, e.Break, e.Kill))))
	t.healed = t.healed || e.Heal != nil
	t.added += e.ScaleOut
	t.removed += e.ScaleIn + len(e.Delete)
	t.evicted = append(t.evicted, e.Stop...)
	t.rewritten = t.rewritten || string(e.Patch) == theirChange
	t.inherits = t.inherits || t.rewritten && r.Cloud.Score(t.id).Writes == 0
	t.retagged = t.retagged || string(e.Patch) == theirTags
	if e.Unreachable > 0 {
		r.cutOff.Store(true)
	}
	e.Target = t.name
	told, err := json.Marshal(e)
	r.note("", "%s", told)
	return err
}

// order steers the rollout. A refusal is no error.
func (r *run) order(verb scheduler.Verb) error {
	_, err := r.Service.Steer(r.ctx, name, service.Steering{Verb: verb})
	r.note("", "%s: %v", verb, err)
	if refusal := new(plan.Reason); errors.As(err, &refusal) {
		return nil
	}
	r.ordered[verb] = true
	return err
}

// finish checks each rest that the rollout comes to, and steers it to an end.
func (r *run) finish() error {
	for _, verb := range []scheduler.Verb{pick(r.dice, scheduler.Resume, scheduler.Resume, scheduler.Rollback), scheduler.Cancel, scheduler.Cancel, ""} {
		var err error
		if r.view, err = r.runToDecision(); err != nil {
			return err
		}
		r.checkReasons(r.view)
		if r.view.State.Ended() {
			return r.finishRival()
		}
		if verb == "" {
			break
		}
		if err := errors.Join(r.runTo(r.hangsUntil), r.order(verb), r.RunFor(r.ctx, time.Minute)); err != nil {
			return err
		}
	}
	return fmt.Errorf("a cancelled rollout is still %s: %s", r.view.State, r.view.Message)
}

// runToDecision runs until the rollout needs more than an approval. Now and then
// the approver is away, and that is the decision.
func (r *run) runToDecision() (service.Rollout, error) {
	for approver := diceOf(r.seed, "approver"); ; {
		view, err := r.RunToRest(r.ctx, name)
		if err != nil || view.Gate == nil || view.State != scheduler.Waiting || approver.oneIn(8) {
			return view, err
		}
		if err := r.approve(); err != nil {
			return view, err
		}
	}
}

func (r *run) finishRival() error {
	if !r.rival {
		return nil
	}
	view, err := r.RunToRest(r.ctx, rival)
	r.checkReasons(view)
	r.require(view.State.Ended(), "rival: it is %s: %s", view.State, view.Message)
	return err
}

func (r *run) note(f fault, format string, args ...any) {
	r.logMu.Lock()
	defer r.logMu.Unlock()
	r.struck[f]++
	r.log = append(r.log, r.Clock.Now().Format(time.TimeOnly)+" ! "+fmt.Sprintf(format, args...))
}

// require records a violation unless ok.
func (r *run) require(ok bool, format string, args ...any) {
	if !ok {
		r.logMu.Lock()
		defer r.logMu.Unlock()
		r.violations = append(r.violations, fmt.Sprintf(format, args...))
	}
}

func (r *run) must(err error) { r.require(err == nil, "%v", err) }

// story tells what was drawn, and then the faults, history and writes by time.
func (r *run) story() string {
	faults, _ := json.Marshal(r.fleet.Scenario.Faults) // They hold only what JSON can.
	head := fmt.Sprintf("%s\nswitches %v, twists %v\nfaults for %s, of Azure %s\n", r.request(name), r.switches, r.twists, r.period, faults)
	if r.World == nil {
		return head
	}
	lines := slices.Concat(r.log, r.lostStory, r.histories())
	for _, c := range r.Cloud.Calls() {
		if c.Method != "GET" {
			lines = append(lines, fmt.Sprintf("%s > %s %s %.160s: %d", c.Time.Format(time.TimeOnly), c.Method, c.Path, c.Body, c.Status))
		}
	}
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:len(time.TimeOnly)], b[:len(time.TimeOnly)]) })
	return head + strings.Join(lines, "\n")
}

// histories returns the history of each rollout, in lines that begin with the time.
func (r *run) histories() []string {
	var lines []string
	rollouts, _ := r.Observer.List(r.ctx) // The story is told as far as it can be.
	for _, s := range rollouts {
		history, _ := r.Observer.History(r.ctx, s.Name)
		for _, e := range history {
			lines = append(lines, e.Time.Format(time.TimeOnly)+"   "+s.Name+": "+e.Message)
		}
	}
	return lines
}
