package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/engine"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// drifts look for differences between Azure and what was asked for.
var drifts = map[string]command{
	"drift":  (*story).findDrift,
	"sweep":  (*story).sweep,
	"leaves": (*story).leaves,
}

// sweepTime is how long a sweep is given for its checks.
const sweepTime = 5 * time.Minute

// A finding is one with its target, as scripts see it.
type finding struct {
	Target    string `json:"target"`
	ChangedBy string `json:"changed_by"`
	Repair    string `json:"repair"`
	plan.Finding
}

func findingsOf(targets []service.Drift) []finding {
	var findings []finding
	for _, t := range targets {
		for _, f := range t.Findings {
			findings = append(findings, finding{t.Target.Name, t.ChangedBy, t.Repair, f})
		}
	}
	return findings
}

func (s *story) findDrift(files []string) (err error) {
	requests := make([]request.Request, len(files))
	for i, file := range files {
		if requests[i], err = s.request(file); err != nil {
			return err
		}
	}
	if s.checked, err = s.Service.Drift(s.ctx, requests); err != nil {
		return err
	}
	return json.NewEncoder(s.chapter).Encode(s.checked)
}

func (s *story) sweep(args []string) error {
	if len(args) > 0 {
		return errUsage
	}
	if err := s.Sweep(s.ctx); err != nil {
		return err
	}
	if err := s.RunFor(s.ctx, sweepTime); err != nil {
		return err
	}
	return s.findDrift(nil)
}

func (s *story) leaves(found []string) error {
	if len(found) == 0 {
		return errUsage
	}
	s.left = slices.Sorted(slices.Values(found))
	return nil
}

// onlyDrift checks that the targets whose last rollout succeeded have exactly
// these kinds of drift, which are in order.
func onlyDrift(ctx context.Context, w *rehearsal.World, want []string) error {
	succeeded, err := succeededTargets(ctx, w.Observer)
	if err != nil {
		return err
	}
	targets, err := liveDrift(ctx, w)
	if err != nil {
		return err
	}
	findings := findingsOf(slices.DeleteFunc(targets, func(t service.Drift) bool { return !succeeded[t.Target.Key()] }))
	var got, details []string
	for _, f := range findings {
		got, details = append(got, string(f.Kind)), append(details, fmt.Sprintf("%s: %+v", f.Target, f.Finding))
	}
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, want) {
		return fmt.Errorf("after success, drift finds %v, but the story leaves %v\n%s", got, want, strings.Join(details, "\n"))
	}
	return nil
}

// liveDrift asks an embedded engine on the world's store, since a controller
// would answer from its last check.
func liveDrift(ctx context.Context, w *rehearsal.World) ([]service.Drift, error) {
	client, err := azure.New(azure.Options{Credential: azure.Token("scenario"), Transport: w.Cloud})
	if err != nil {
		return nil, err
	}
	return engine.New(engine.Config{Store: w.Store, Queue: queue.NewMemory(), Clock: w.Clock, Kinds: kinds.All.Connect(client)}).Drift(ctx, nil)
}

// succeededTargets says for each target whether its last rollout succeeded. One
// that was refused wrote nothing, and does not count.
func succeededTargets(ctx context.Context, s service.Service) (map[string]bool, error) {
	rollouts, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	succeeded, ended := map[string]bool{}, map[string]time.Time{}
	busy := map[string]bool{}
	for _, r := range rollouts {
		view, err := s.Status(ctx, r.Name)
		if err != nil {
			return nil, err
		}
		for _, t := range view.Targets {
			switch key := t.ID.Key(); {
			case t.State == scheduler.Refused:
			case r.Ended.IsZero():
				busy[key], succeeded[key] = true, false
			case !busy[key] && r.Ended.After(ended[key]):
				succeeded[key], ended[key] = t.State == scheduler.Succeeded, r.Ended
			}
		}
	}
	return succeeded, nil
}
