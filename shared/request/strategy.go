package request

import (
	"time"

	"github.com/azroll/azroll/shared/field"
)

// A Strategy bounds how a change is rolled.
type Strategy struct {
	MaxUnavailable Amount    `json:"max_unavailable"`
	MaxSurge       Amount    `json:"max_surge"`
	Canary         int       `json:"canary"`
	CrossZone      bool      `json:"cross_zone"`
	MinHealthyTime Duration  `json:"min_healthy_time"`
	HealthTimeout  Duration  `json:"health_timeout"`
	MaxFailures    int       `json:"max_failures"`
	OnFailure      OnFailure `json:"on_failure"`
	// Health and MinWatchTime are nil unless the request states them.
	Health       *Health   `json:"health,omitempty"`
	MinWatchTime *Duration `json:"min_watch_time,omitempty"`

	// Alerts are the IDs of alert rules, any of which fails the rollout by firing.
	Alerts []string `json:"alerts,omitempty"`
	// Window is nil if disruptions may start at any time.
	Window *Window `json:"window,omitempty"`
	// MaxDisruption is nil unless the request states it.
	MaxDisruption *field.Action `json:"max_disruption,omitempty"`

	Drain Drainer `json:"drain"`
	// DrainTimeout is for each node, and includes the wait for its moved pods.
	DrainTimeout Duration `json:"drain_timeout"`
	// Force and DeleteEmptyDirData are as for kubectl drain.
	Force              bool `json:"force"`
	DeleteEmptyDirData bool `json:"delete_emptydir_data"`
}

// A Health says what shows that a machine is healthy.
type Health string

// The sources of health.
const (
	// AutoHealth needs a signal from the application.
	AutoHealth Health = "auto"
	// AgentHealth accepts a running machine with a ready agent, where there is no such signal.
	AgentHealth Health = "agent"
)

// TrustsAgent reports whether the strategy does without a signal from the application.
func (s Strategy) TrustsAgent() bool { return s.Health != nil && *s.Health == AgentHealth }

// WatchTime is how long a release must have run before its rollout can succeed.
func (s Strategy) WatchTime() time.Duration {
	if s.MinWatchTime == nil {
		return 10 * time.Minute
	}
	return time.Duration(*s.MinWatchTime)
}

// A Drainer is who drains the nodes of an AKS pool.
type Drainer string

// The drainers.
const (
	ByAzroll Drainer = "azroll"
	// ByAKS leaves it to the pool's deletion, for clusters that azroll cannot reach.
	ByAKS Drainer = "aks"
)

// OnFailure is what a rollout does when too many machines have failed.
type OnFailure string

// The answers to a failure.
const (
	Rollback OnFailure = "rollback"
	Pause    OnFailure = "pause"
)

// DefaultStrategy returns the strategy of a request that states none.
func DefaultStrategy() Strategy {
	return Strategy{
		MaxUnavailable: Amount{N: 20, Percent: true},
		Canary:         1,
		MinHealthyTime: Duration(30 * time.Second),
		HealthTimeout:  Duration(10 * time.Minute),
		OnFailure:      Rollback,
		Drain:          ByAzroll,
		DrainTimeout:   Duration(30 * time.Minute),
	}
}
