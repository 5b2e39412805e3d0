package state

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// The store has one partition for all rollouts, and one for each scale set, VM
// or cluster, so that what must change together commits together.
//
//	rollouts     rollout:NAME   summary:NAME   active:NAME     secrets:NAME   terms:NAME   event:NAME:N   notice:ID:N
//	target:HASH  lock           target:POOL    run:NAME:POOL   event:NAME:POOL:N
//	watch:SUB    watch:HASH     notice:ID:N
//	engine       key            throttle:SUB   subscription:SUB   sweep:SUB
const (
	RolloutsPartition = "rollouts"
	EnginePartition   = "engine"

	RolloutRow  = "rollout:"
	SummaryRow  = "summary:"
	ActiveRow   = "active:"
	SecretsRow  = "secrets:"
	SpecRow     = "terms:"
	throttleRow = "throttle:"
	lockRow     = "lock"
	KeyRow      = "key"

	SubscriptionRow = "subscription:"
	WatchRows       = "watch:"
)

// TargetPartition returns a target's partition. The pools of a cluster share one, and so
// one lock: two drains at once could evict pods onto each other's nodes.
func TargetPartition(id resource.ID) string {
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

// EventRow names the nth row of a rollout's own history, if id is zero, or of a run's.
func EventRow(name string, id resource.ID, n int) string {
	return fmt.Sprintf("%s%08d", eventRows(name, id), n)
}

// WatchPartition returns the partition of a subscription's drift watches.
func WatchPartition(subscription string) string { return "watch:" + subscription }

// WatchRow names the row of a target's drift watch.
func WatchRow(id resource.ID) string { return WatchRows + plan.Digest(id.Key()) }
