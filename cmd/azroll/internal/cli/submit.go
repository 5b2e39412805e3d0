package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/settings"
)

// A receipt says that the controller took a request, or only that its queue did.
type receipt struct {
	Name       string               `json:"name"`
	Controller string               `json:"controller,omitempty"`
	Queue      string               `json:"queue,omitempty"`
	MessageID  string               `json:"message_id,omitempty"`
	Next       []service.Suggestion `json:"next"`
}

func (r receipt) draw(s render.Screen) string {
	text := fmt.Sprintf("Sent %s to the queue %s, as message %s.", r.Name, r.Queue, r.MessageID)
	if r.Controller != "" {
		text = fmt.Sprintf("The controller at %s has %s.", r.Controller, r.Name)
	}
	return s.Paragraph(text) + "\n" + s.Next(r.Next)
}

func (a *app) submitCommand() *cobra.Command {
	var yes bool
	cmd := a.requestCommand(&cobra.Command{
		Use:   "submit FILE",
		Short: "Hand a request to the controller, and do not wait",
		Long: `Check a request and send it to the Service Bus queue that AZROLL_BUS and
AZROLL_QUEUE name or, with no AZROLL_BUS, to the API at AZROLL_CONTROLLER. It
does not wait. A request to delete asks first, and without a terminal needs
--yes. FILE may be - for standard input.`,
	}, func(ctx context.Context, path string, r request.Request) error {
		s, err := settings.Load(a.Getenv)
		if err != nil {
			return err
		}
		deliver := submitToQueue
		switch secrets := r.InlineSecrets(kinds.Tables); {
		case !s.HasQueue() && s.Controller == "":
			return errors.New("there is no controller to submit to: set " + settings.EnvController + " or " + settings.EnvBus + ", or use `azroll apply` to run the request here")
		case !s.HasQueue():
			deliver = submitToAPI
		case len(secrets) > 0:
			return plan.Because(plan.InvalidRequest,
				"the queue takes no inline secret (%s), since a dead-lettered message keeps its body; use `azroll apply` for this request",
				strings.Join(secrets, ", "))
		}
		if r.Action == request.Delete && !yes {
			if err := a.confirm(ctx, r, path == stdin); err != nil {
				return err
			}
		}
		sent, err := deliver(ctx, s, r)
		if err != nil {
			return err
		}
		sent.Name, sent.Next = r.Name, []service.Suggestion{howToFollow(s, r.Name)}
		return a.result(sent, sent.draw)
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask before sending a request to delete")
	return cmd
}

func submitToAPI(ctx context.Context, s settings.Settings, r request.Request) (receipt, error) {
	b, err := openController(s)
	if err != nil {
		return receipt{}, err
	}
	view, err := b.Submit(ctx, service.Submission{Request: r})
	if err == nil && view.State == scheduler.Refused {
		err = &view.Reason
	}
	return receipt{Controller: s.Controller}, err
}

func submitToQueue(ctx context.Context, s settings.Settings, r request.Request) (receipt, error) {
	sender, err := s.Queue()
	if err != nil {
		return receipt{}, err
	}
	defer sender.Close(ctx)
	id, err := send(ctx, sender, r)
	return receipt{Queue: s.QueueName, MessageID: id}, err
}

// send gives each message a fresh ID, since Service Bus drops a repeated one.
func send(ctx context.Context, to queue.Sender, r request.Request) (id string, err error) {
	id = uuid.NewString()
	return id, to.Send(ctx, queue.Message{ID: id, Body: request.Encode(r)})
}

// howToFollow knows that only a sandbox shares its store with the command line.
func howToFollow(s settings.Settings, name string) service.Suggestion {
	if s.Simulated || s.Controller != "" {
		return service.Suggestion{Command: "azroll watch " + name, Effect: "follow it"}
	}
	return service.Suggestion{
		Command: fmt.Sprintf("traces | where message has %q | order by timestamp asc", name),
		Effect:  "follow it, with this query in the function app's Application Insights",
	}
}
