package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// Plan implements [service.Service].
func (e *Engine) Plan(ctx context.Context, r request.Request) (plan.Plan, error) {
	r, _, err := e.seal(ctx, r)
	if err != nil {
		return plan.Plan{}, err
	}
	slots, err := e.pick(ctx, r)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{Name: r.Name, Targets: make([]plan.Target, len(slots))}
	var mu sync.Mutex
	var pins []plan.Pin
	group, ctx := errgroup.WithContext(azure.Sharing(ctx))
	group.SetLimit(azure.Parallel / 2)
	for n, s := range slots {
		group.Go(func() error {
			mu.Lock()
			known := slices.Clone(pins)
			mu.Unlock()
			result, err := e.preview(ctx, brief{terms: terms{Request: r, Deployed: e.deployed, Pins: known}, slot: s, alone: len(slots) == 1})
			mu.Lock()
			defer mu.Unlock()
			p.Targets[n] = result.Target
			pins, _ = mergePins(pins, result.Pins)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return plan.Plan{}, err
	}
	p.Group(r.Waves)
	return p, nil
}

// preview plans one target, and notes what its run would wait for.
func (e *Engine) preview(ctx context.Context, b brief) (plan.Result, error) {
	r, s := b.Request, b.slot
	t, err := e.loadTarget(ctx, s.Target)
	if err != nil {
		return plan.Result{}, err
	}
	l, err := e.loadLock(ctx, s.Target)
	if err != nil {
		return plan.Result{}, err
	}
	p := proposal{
		brief:  b,
		target: &t.value,
		draft:  e.draftRequest(plan.Input{TargetStatus: t.value.Status, Pins: b.Pins}),
	}
	result, err := e.admit(ctx, p)
	if err != nil {
		return plan.Result{}, fmt.Errorf("read %s: %w", s.Target.Short(), err)
	}
	noted, err := e.heldByNote(ctx, p.asked(), result.Note)
	switch queue := l.value.Queue; {
	case len(queue) > 0 && queue[0].Name != r.Name:
		result.Target.Note("Rollout %s has the target. This one would wait for it, and then be planned again.", queue[0].Name)
	case noted != nil:
		result.Target.Note("The rollout would wait, since %s.", noted.Message)
	case len(queue) == 0 && result.Busy != "":
		result.Target.Note("The rollout would wait, since %s.", result.Busy)
	}
	return result, err
}

func (e *Engine) kind(id resource.ID) (Kind, error) {
	kind, ok := e.kinds[id.Type]
	if !ok {
		return nil, plan.Because(plan.Unsupported, "this version cannot roll a %s", id.Type)
	}
	return kind, nil
}

// mergePins adds the pins that are new, and reports whether one disagrees with
// a pin that is already there, which stands.
func mergePins(pins, more []plan.Pin) (merged []plan.Pin, disagree bool) {
	for _, pin := range more {
		at := slices.IndexFunc(pins, func(p plan.Pin) bool { return p.Image == pin.Image && p.Secret == pin.Secret })
		if at < 0 {
			pins = append(slices.Clip(pins), pin)
		}
		disagree = disagree || at >= 0 && pins[at].Version != pin.Version
	}
	return pins, disagree
}
