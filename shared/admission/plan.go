package admission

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
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/waves"
)

// Plan returns what a request would do to each of its targets.
func (a *Admitter) Plan(ctx context.Context, r request.Request) (plan.Plan, error) {
	r, _, err := a.Seal(ctx, r)
	if err != nil {
		return plan.Plan{}, err
	}
	entries, err := a.Pick(ctx, r)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{Name: r.Name, Targets: make([]plan.Target, len(entries))}
	var mu sync.Mutex
	var pins []plan.Pin
	group, ctx := errgroup.WithContext(azure.Sharing(ctx))
	group.SetLimit(azure.Parallel / 2)
	for n, entry := range entries {
		group.Go(func() error {
			mu.Lock()
			known := slices.Clone(pins)
			mu.Unlock()
			spec := waves.RolloutSpec{Request: r, Deployed: a.deployed, Pins: known}
			result, err := a.preview(ctx, waves.Brief{RolloutSpec: spec, Entry: entry, Alone: len(entries) == 1})
			mu.Lock()
			defer mu.Unlock()
			p.Targets[n] = result.Target
			pins, _ = MergePins(pins, result.Pins)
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
func (a *Admitter) preview(ctx context.Context, b waves.Brief) (plan.Result, error) {
	r := b.Request
	entry := b.Entry
	t, err := a.db.Target(ctx, entry.Target)
	if err != nil {
		return plan.Result{}, err
	}
	l, err := a.db.Lock(ctx, entry.Target)
	if err != nil {
		return plan.Result{}, err
	}
	p := proposal{
		Brief:  b,
		target: &t.Value,
		draft:  a.draftRequest(plan.Input{TargetStatus: t.Value.Status, Pins: b.Pins}),
	}
	result, err := a.admit(ctx, p)
	if err != nil {
		return plan.Result{}, fmt.Errorf("read %s: %w", entry.Target.Short(), err)
	}
	noted, err := a.HeldByNote(ctx, p.asked(), result.Note)
	switch queue := l.Value.Queue; {
	case len(queue) > 0 && queue[0].Name != r.Name:
		result.Target.Note("Rollout %s has the target. This one would wait for it, and then be planned again.", queue[0].Name)
	case noted != nil:
		result.Target.Note("The rollout would wait, since %s.", noted.Message)
	case len(queue) == 0 && result.Busy != "":
		result.Target.Note("The rollout would wait, since %s.", result.Busy)
	}
	return result, err
}

// MergePins adds the pins that are new, and reports whether one disagrees with
// a pin that is already there, which stands.
func MergePins(pins, more []plan.Pin) (merged []plan.Pin, disagree bool) {
	for _, pin := range more {
		at := slices.IndexFunc(pins, func(p plan.Pin) bool { return p.Image == pin.Image && p.Secret == pin.Secret })
		if at < 0 {
			pins = append(slices.Clip(pins), pin)
		}
		disagree = disagree || at >= 0 && pins[at].Version != pin.Version
	}
	return pins, disagree
}

// CheckCurrent refuses to report a rollout as done once a "latest" that it
// resolved has moved on, since the same request now means another release.
func (a *Admitter) CheckCurrent(ctx context.Context, rec *waves.Rollout) error {
	if state := rec.Summary.State; state != scheduler.Succeeded && state != scheduler.Partial {
		return nil
	}
	for _, entry := range rec.Entries {
		stored, err := a.db.Run(ctx, rec.Summary.Name, entry.Target)
		if err != nil {
			return err
		}
		// A pool that already had the latest node image has no pin.
		if stored.Value.Pins == nil && entry.Target.Type != resource.NodePool || rec.Request.Action.Lifecycle() {
			continue
		}
		b := rec.Brief(entry.Target)
		b.Pins = nil
		now, err := a.preview(ctx, b)
		if err != nil {
			return err
		}
		for _, pin := range now.Pins {
			if !slices.Contains(stored.Value.Pins, pin) {
				return plan.Because(plan.NameTaken, "%s has ended, and the latest version for %s is now %s; to roll that, apply the request under a new name",
					rec.Summary.Name, entry.Target.Name, pin.Version)
			}
		}
	}
	return nil
}
