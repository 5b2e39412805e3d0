package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// What a live page holds unless more is asked for, so that any fleet stays quick.
const (
	mostMachines = 1500
	mostTargets  = 80
	mostOpen     = 3
	mostEvents   = 100
)

// An extent is how much of a rollout to show beyond those limits.
type extent struct {
	everything bool
	history    bool
	// target is the key of one to show in full.
	target string
}

type rolloutView struct {
	service.Rollout
	Address string
	Orders  []order
	// Groups are the waves, or one with no name.
	Groups []waveView
	tally
	Plans []*planGroup
	// Events are newest first, and Earlier counts those left out.
	Events  []event
	Earlier int
}

// An event's number keeps its place on the page as newer ones arrive.
type event struct {
	scheduler.Event
	Number int
}

type waveView struct {
	service.Wave
	Number  int
	Targets []*targetView
	Gated   bool
	Baking  bool
	tally
}

// A tally sums the progress of targets.
type tally struct{ Succeeded, Finished, Total, Down, Failed int }

func (y *tally) add(t service.Target) {
	y.Finished, y.Total = y.Finished+t.Finished, y.Total+t.Total
	if t.State == scheduler.Succeeded {
		y.Succeeded++
	}
	for _, m := range t.Machines {
		if m.Down {
			y.Down++
		}
		if m.Phase == scheduler.Broken {
			y.Failed++
		}
	}
}

func (s *site) rollout(w http.ResponseWriter, r *http.Request) error { return s.showRollout(w, r, nil) }

func (s *site) showRollout(w http.ResponseWriter, r *http.Request, refusal *plan.Reason) error {
	status, err := s.service.Status(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	history, err := s.service.History(r.Context(), status.Name)
	if err != nil {
		return err
	}
	query := r.URL.Query()
	v := viewRollout(status, history, extent{history: query.Has("history"), target: query.Get("target")})
	v.Address, v.Orders = s.address(status.Name), offered(status, s.Caller(r))
	p, code := s.page(r, status.Name+": "+words(status.State), v), http.StatusOK
	p.Live = v.Address + (&url.URL{RawQuery: query.Encode()}).String()
	if refusal != nil {
		p.Refusal, code = refusal.Message, statusOf(refusal)
	}
	render(w, code, "rollout", p)
	return nil
}

func viewRollout(r service.Rollout, history []scheduler.Event, x extent) rolloutView {
	v := rolloutView{Rollout: r, Plans: groupPlans(r.Targets)}
	waves := r.Waves
	if len(waves) == 0 {
		waves = []service.Wave{{}}
	}
	var targets []*targetView
	for n, w := range waves {
		group := waveView{
			Wave: w, Number: n + 1, Gated: r.Gate != nil && r.Gate.Wave == w.Name,
			Baking: !w.State.Ended() && w.BakeUntil.After(r.Now),
		}
		for _, t := range inWave(r.Targets, w.Name) {
			view := &targetView{Target: t, Number: len(targets) + 1}
			group.Targets, targets = append(group.Targets, view), append(targets, view)
			group.add(t)
			v.add(t)
		}
		v.Groups = append(v.Groups, group)
	}
	expand(targets, r, x)

	if !x.everything && !x.history {
		v.Earlier = max(0, len(history)-mostEvents)
	}
	for n, e := range slices.Backward(history[v.Earlier:]) {
		v.Events = append(v.Events, event{e, v.Earlier + n})
	}
	return v
}

func inWave(targets []service.Target, wave string) []service.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t service.Target) bool { return t.Wave != wave })
}

// expand draws the targets that matter most, and opens the first few.
func expand(targets []*targetView, r service.Rollout, x extent) {
	now := r.Now
	if !r.Ended.IsZero() {
		now = r.Ended
	}
	slices.SortStableFunc(targets, func(a, b *targetView) int { return b.interest() - a.interest() })
	machines := 0
	for n, t := range targets {
		asked := t.ID.Key() == x.target
		t.Open = asked || n == 0 && (len(targets) == 1 || x.everything) || n < mostOpen && t.interest() > 0
		if x.everything || t.Open || n < mostTargets && machines+len(t.Machines) <= mostMachines {
			t.draw(now)
			machines += len(t.Machines)
		}
	}
}
