package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/examples"
	"github.com/azroll/azroll/infra/sandbox"
	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

const (
	demoSpeed = 80
	// demoLimit ends an act that is stuck. One takes about ten seconds.
	demoLimit = 2 * time.Minute
)

// An act is one example request, and how it must end.
type act struct {
	title, file string
	want        scheduler.State
}

var acts = []act{
	{"A new image rolls out", "image.yaml", scheduler.Succeeded},
	{"A bad release is caught at the canary", "bad-image.yaml", scheduler.RolledBack},
	{"An AKS pool is rebuilt at a new size, and keeps its pods running", "pool-resize.yaml", scheduler.Succeeded},
}

type demonstration struct {
	Simulated bool         `json:"simulated"`
	Rollouts  []simulation `json:"rollouts"`
}

func (a *app) demoCommand() *cobra.Command {
	return plainCommand(&cobra.Command{
		Use:   "demo",
		Short: "Watch a good release, a bad one and a pool rotation on a simulated Azure",
	}, a.demo)
}

func (a *app) demo(ctx context.Context) error {
	a.say("This Azure is simulated, on this machine, and its clock runs %d times as fast as yours. "+
		"The controller is the real one: each request reaches it through its queue handler.", demoSpeed)
	shown := demonstration{Simulated: true}
	for i, act := range acts {
		a.skipLine()
		a.tell(func(s render.Screen) string { return s.Heading(fmt.Sprintf("%d of %d. %s", i+1, len(acts), act.title)) })
		result, err := a.perform(ctx, act)
		if err != nil {
			return err
		}
		a.tell(result.draw)
		if result.State != act.want {
			return fmt.Errorf("%s ended %s, but should have ended %s", result.Name, result.State, act.want)
		}
		shown.Rollouts = append(shown.Rollouts, result)
	}
	return a.result(shown, func(s render.Screen) string {
		return "\n" + s.Paragraph("All ended as expected, on a simulated Azure. `azroll sandbox` serves one for you to try.")
	})
}

// perform gives each act a sandbox of its own, so that the score is its alone.
func (a *app) perform(ctx context.Context, act act) (simulation, error) {
	ctx, cancel := context.WithTimeout(ctx, demoLimit)
	defer cancel()
	text, r, fleet, err := act.load()
	if err != nil {
		return simulation{}, err
	}
	a.tell(func(s render.Screen) string { return "\n" + s.Quote("# examples/"+act.file+"\n"+text) + "\n" })
	box, _, err := a.startSandbox(ctx, sandbox.Options{Fleet: fleet, Seed: 1, Speed: demoSpeed})
	if err != nil {
		return simulation{}, err
	}
	if _, err := send(ctx, box.Queue, r); err != nil {
		return simulation{}, err
	}
	f := &follower{app: a, backend: backend{Service: box.Service, clock: box.Clock}, name: r.Name}
	if err := f.await(ctx, demoLimit); err != nil {
		return simulation{}, err
	}
	view, err := f.untilAtRest(ctx)
	if err != nil {
		return simulation{}, fmt.Errorf("following %s: %w", r.Name, err)
	}
	view.Next = nil // The sandbox is gone before anyone could steer.
	elapsed := view.Now.Sub(view.Submitted).Round(time.Second)
	score, workloads := rehearsal.Score(box.Cloud, r.Target)
	return simulation{Rollout: view, Simulated: true, Elapsed: request.Duration(elapsed), Score: score, Workloads: workloads}, nil
}

func (act act) load() (text string, r request.Request, fleet cloud.Fleet, err error) {
	data, err := examples.Files.ReadFile(act.file)
	if err != nil {
		return "", r, fleet, err
	}
	if r, err = parseRequest(act.file, data, examples.Files.ReadFile); err != nil {
		return "", r, fleet, err
	}
	fleet, err = exampleFleet()
	return string(data), r, fleet, err
}
