package scenario

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
)

func TestACommandReadsWhatTargetsShareOnceAndAfresh(t *testing.T) {
	t.Parallel()
	const sets, commands = 20, 2
	var (
		fleet   cloud.Fleet
		targets []string
	)
	for n := range sets {
		set := cloud.ScaleSet{Name: fmt.Sprint("web", n), Instances: 1}
		fleet.ScaleSets, targets = append(fleet.ScaleSets, set), append(targets, set.ID())
	}
	r := parseRequest(t, "name: change\nset: {%s}\nwaves: [{name: all, targets: [%s]}]", toVersion("latest"), strings.Join(targets, ", "))
	for name, command := range map[string]func(context.Context, service.Service) error{
		"plan":  func(ctx context.Context, s service.Service) error { return errorOf(s.Plan(ctx, r)) },
		"drift": func(ctx context.Context, s service.Service) error { return errorOf(s.Drift(ctx, []request.Request{r})) },
	} {
		t.Run(name, func(t *testing.T) {
			w, reads := newWorld(t, fleet, 1), map[string]int{}
			var mu sync.Mutex
			w.Hook = func(c rehearsal.Call, do func() error) error {
				mu.Lock()
				if c.Kind == rehearsal.AzureCall {
					reads[c.Name]++
				}
				mu.Unlock()
				return do()
			}
			for range commands {
				must(t, command(t.Context(), w.Service))
			}
			for call, times := range reads {
				if times > commands {
					t.Errorf("%d commands made %s %d times", commands, call, times)
				}
			}
			if times := reads["GET "+cloud.ResourceGroup{}.ID()]; times != commands {
				t.Errorf("%d commands read the group's tags %d times", commands, times)
			}
		})
	}
}
