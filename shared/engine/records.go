package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
)

// The store has one partition for all rollouts, and one for each scale set, VM
// or cluster, so that what must change together commits together.
//
//	rollouts     rollout:NAME   summary:NAME   active:NAME     secrets:NAME   terms:NAME   event:NAME:N   notice:ID:N
//	target:HASH  lock           target:POOL    run:NAME:POOL   event:NAME:POOL:N
//	watch:SUB    watch:HASH     notice:ID:N
//	engine       key            throttle:SUB   subscription:SUB   sweep:SUB
const (
	rollouts   = "rollouts"
	enginePart = "engine"

	rolloutRow  = "rollout:"
	summaryRow  = "summary:"
	activeRow   = "active:"
	secretsRow  = "secrets:"
	termsRow    = "terms:"
	throttleRow = "throttle:"
	lockRow     = "lock"
	keyRow      = "key"
)

// targetPart is shared by the pools of a cluster, and so is their lock: two
// drains at once could evict pods onto each other's nodes.
func targetPart(id resource.ID) string {
	scope := id.Key()
	if id.Cluster != "" {
		scope = strings.ToLower(id.ClusterPath())
	}
	return fmt.Sprintf("target:%.16x", sha256.Sum256([]byte(scope)))
}

// member tells a target from the others in its partition.
func member(id resource.ID) string {
	if id.Cluster == "" {
		return "-"
	}
	return plan.Digest(id.Key())
}

func targetRow(id resource.ID) string { return "target:" + member(id) }

func runRow(name string, id resource.ID) string { return "run:" + name + ":" + member(id) }

// eventRows is the prefix of a rollout's own history, or of one of its runs'.
func eventRows(name string, id resource.ID) string { return "event:" + name + ":" + member(id) + ":" }

func eventRow(name string, id resource.ID, n int) string {
	return fmt.Sprintf("%s%08d", eventRows(name, id), n)
}

// A record is a rollout: what was asked, and every order since.
type record struct {
	Summary service.Summary `json:"summary"`
	terms
	// Attempt rises with each retry. A run of an earlier attempt starts anew.
	Attempt int `json:"attempt"`
	// Orders are those of the current attempt.
	Orders []scheduler.Order `json:"orders,omitempty"`
	// Slots are the targets, fixed at submission, in the order in which they roll.
	Slots     []slot     `json:"slots,omitempty"`
	Approvals []approval `json:"approvals,omitempty"`
	RetriedBy string     `json:"retried_by,omitempty"`
	// Matched is true once its first plans were those that the submitter expected.
	Matched bool `json:"matched,omitempty"`
	// Refusal is why a rollout whose targets were all planned does not start.
	Refusal *plan.Reason `json:"refusal,omitempty"`
	// Load is what the rollout last told each subscription of its runs there.
	Load map[loadKey]int `json:"load,omitempty"`
	// Former are the targets of refused requests that had this name.
	Former []resource.ID `json:"former,omitempty"`
	// Pruned is true once the rollout is being forgotten.
	Pruned bool `json:"pruned,omitempty"`
	// Told is what the webhooks have been told of it.
	Told told `json:"told,omitzero"`
	// Logged counts the rows of history.
	Logged int `json:"logged"`
}

// terms are what all of a rollout's runs go by.
type terms struct {
	// Request has its secrets sealed. It is zero for a message that was no request.
	Request  request.Request `json:"request"`
	Expect   string          `json:"expect,omitempty"`
	Deployed bool            `json:"deployed,omitempty"`
	Origin   origin          `json:"origin,omitempty"`
	// TrustsAgent is true of a rollout from format 1, which needed no health signal.
	TrustsAgent bool `json:"trusts_agent,omitempty"`
	// Pins are the versions that every target gets.
	Pins []plan.Pin `json:"pins,omitempty"`
}

func (r *record) targets() []resource.ID {
	ids := make([]resource.ID, len(r.Slots))
	for i, s := range r.Slots {
		ids[i] = s.Target
	}
	return ids
}

func (r *record) slotOf(id resource.ID) slot {
	for _, s := range r.Slots {
		if s.Target == id {
			return s
		}
	}
	return slot{Target: id}
}

// begin starts an attempt on the slots. A rollout of one target needs no plan
// ahead of its turn, which is now.
func (r *record) begin(slots []slot) {
	r.Slots, r.Orders, r.Approvals, r.Refusal = nil, nil, nil, nil
	for _, s := range slots {
		r.Slots = append(r.Slots, slot{Target: s.Target, Wave: s.Wave})
	}
	if len(slots) == 1 {
		r.Slots[0].Want.Turn = 1
	}
}

// successor starts the record that takes over a refused one's name.
func (r *record) successor() record {
	former := slices.Clone(r.Former)
	for _, id := range r.targets() {
		if !slices.Contains(former, id) {
			former = append(former, id)
		}
	}
	return record{Attempt: r.Attempt + 1, Logged: r.Logged, Former: former}
}

// requestFor returns the request as it applies to one target.
func (r *record) requestFor(id resource.ID) request.Request {
	return r.Request.For(r.slotOf(id).Wave, id)
}

// A run is a [scheduler.Run] with what the engine needs to keep it going.
type run struct {
	scheduler.Run
	Name    string `json:"name"`
	Attempt int    `json:"attempt"`
	Seat    seat   `json:"seat,omitzero"`
	// Has is the last of its slot's wishes that the run has followed.
	Has wish `json:"has,omitzero"`
	// Released is true while it has its turn, and so its place in the target's queue.
	Released bool `json:"released,omitempty"`
	// Preview is its plan while it waits for that.
	Preview *plan.Target `json:"preview,omitempty"`
	// Reviewed is the [plan.Target.Content] of its last plan.
	Reviewed string `json:"reviewed,omitempty"`
	// Proposed is the plan of an amendment or a rollback, while it waits for an approval.
	Proposed *plan.Target `json:"proposed,omitempty"`
	// Cleared is the course that the run has been admitted to.
	Cleared scheduler.Direction `json:"cleared,omitempty"`
	// Reach is the most that any attempt does to a machine, and so what a rollback does.
	Reach field.Action `json:"reach,omitempty"`
	// Lasting is what earlier attempts did that cannot be undone.
	Lasting []string `json:"lasting,omitempty"`
	// HeldByNote is true while it waits for another rollout's undo note to go. It then has
	// no place in the target's queue, where it would hold up whatever removes the note.
	HeldByNote bool `json:"held_by_note,omitempty"`
	// Fixed and Secretive are those of the [plan.Result].
	Fixed     []string `json:"fixed,omitempty"`
	Secretive bool     `json:"secretive,omitempty"`
	Alerts    alerted  `json:"alerts,omitzero"`
	// Wake numbers the one wake-up that is not stale.
	Wake   int        `json:"wake"`
	Logged int        `json:"logged"`
	Pins   []plan.Pin `json:"pins,omitempty"`
	// ReleaseID is the same for the targets of a rollout that take the same release.
	ReleaseID string `json:"release_id,omitempty"`
	// Model is the plan's [plan.Result.Release].
	Model string `json:"model,omitempty"`
	// Earlier is the memo of the attempt before, until this one has planned.
	Earlier []byte `json:"earlier,omitempty"`
	// Before is that attempt, until this one has a plan that was not refused.
	Before *scheduler.Run `json:"before,omitempty"`
	// HasSecrets spares other runs a read before each call.
	HasSecrets bool `json:"has_secrets,omitempty"`
}

func (r *run) shownPlan() *plan.Target {
	if r.Proposed != nil && !r.State.Ended() {
		return r.Proposed
	}
	return cmp.Or(r.Plan, r.Preview)
}
