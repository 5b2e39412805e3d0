// Package drift notices when a target no longer is what was applied to it, through
// events and sweeps, and starts the rollouts that its owner's tags ask for.
package drift

import (
	"context"

	"github.com/azroll/azroll/shared/admission"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/kind"
	"github.com/azroll/azroll/shared/notify"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/queue/control"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state"
	"github.com/azroll/azroll/shared/waves"
)

// The control messages that a monitor handles.
const (
	CheckMessage control.Type[CheckRequest] = "check"
	SweepMessage control.Type[Piece]        = "sweep"
)

// A Monitor checks targets for drift.
type Monitor struct {
	DB        state.DB
	Queue     queue.Sender
	Clock     clock.Clock
	Kinds     kind.Set
	Admission *admission.Admitter
	Outbox    *notify.Outbox
	Rollouts  Rollouts
	// Deployed is true for the controller, whose events and sweeps keep its checks current.
	Deployed bool
	// Inventory lists the targets of the Subscriptions, which are those that a sweep covers.
	Inventory     *inventory.Inventory
	Subscriptions []string
}

// Rollouts is what a monitor needs of the engine.
type Rollouts interface {
	// Start submits a rollout that no person has asked for.
	Start(ctx context.Context, s service.Submission, from waves.Origin) error
	// WakeEarly brings a run's next step forward, and reports whether the run was at rest.
	WakeEarly(ctx context.Context, h state.Holder, fullPoll bool) bool
}
