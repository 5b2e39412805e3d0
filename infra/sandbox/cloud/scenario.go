package cloud

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Scenario says how this Azure behaves and what goes wrong in it. The zero value is the
// likeliest Azure, on a good day.
type Scenario struct {
	// Overlap is what happens to operations that are under way on one scale set together.
	Overlap Overlap `json:"overlap,omitempty" yaml:"overlap"`
	// ConflictOnArrival answers 409 to a write that arrives while another is unanswered.
	ConflictOnArrival bool `json:"conflict_on_arrival,omitempty" yaml:"conflict_on_arrival"`
	// UpgradeKeepsDisk leaves the old image on an upgraded instance until it is reimaged.
	UpgradeKeepsDisk bool `json:"upgrade_keeps_disk,omitempty" yaml:"upgrade_keeps_disk"`
	// UserDataNotStale keeps latestModelApplied true when only user data changes.
	UserDataNotStale bool `json:"user_data_not_stale,omitempty" yaml:"user_data_not_stale"`
	// TagsAndCapacityStale turns latestModelApplied false when tags or capacity change.
	TagsAndCapacityStale bool `json:"tags_and_capacity_stale,omitempty" yaml:"tags_and_capacity_stale"`
	// StaleByGeneration leaves untouched instances stale when an old model is restored.
	StaleByGeneration bool `json:"stale_by_generation,omitempty" yaml:"stale_by_generation"`
	// ReimageKeepsVersion keeps the disk's version under "latest" unless exactVersion is sent.
	ReimageKeepsVersion bool `json:"reimage_keeps_version,omitempty" yaml:"reimage_keeps_version"`
	// ValuesShowAtEnd shows an instance's new values when its work ends, not when it starts.
	ValuesShowAtEnd bool `json:"values_show_at_end,omitempty" yaml:"values_show_at_end"`
	// HealthLingers shows the report from before a reboot until the application has started.
	HealthLingers bool `json:"health_lingers,omitempty" yaml:"health_lingers"`
	// HealthTimeRefreshes dates a health report by the last probe, not by the last change.
	HealthTimeRefreshes bool `json:"health_time_refreshes,omitempty" yaml:"health_time_refreshes"`
	// PowerStateMissing leaves the power state out of the view of an instance being worked on.
	PowerStateMissing bool `json:"power_state_missing,omitempty" yaml:"power_state_missing"`
	// PageSize is the most instances in one page of a list. The default is 1000.
	PageSize int `json:"page_size,omitempty" yaml:"page_size"`
	// StoppedRefuses answers 409 to a reimage or resize of a stopped machine, instead of starting it.
	StoppedRefuses bool `json:"stopped_refuses,omitempty" yaml:"stopped_refuses"`
	// InstanceChangesEtag changes a set's etag some seconds after work on one of its instances.
	InstanceChangesEtag bool `json:"instance_changes_etag,omitempty" yaml:"instance_changes_etag"`
	// ActionsShowUpdating shows a set as Updating during any operation, not only a model write.
	ActionsShowUpdating bool `json:"actions_show_updating,omitempty" yaml:"actions_show_updating"`
	// RollingBusy answers 409 to a change of the model during a rolling upgrade, instead of restarting it.
	RollingBusy bool `json:"rolling_busy,omitempty" yaml:"rolling_busy"`
	// GraphLag makes Resource Graph show a change late, by between once and twice this time.
	GraphLag time.Duration `json:"graph_lag,omitempty" yaml:"graph_lag"`

	Boot     Boot      `json:"boot,omitzero" yaml:"boot"`
	Grid     Grid      `json:"event_grid,omitzero" yaml:"event_grid"`
	Releases []Release `json:"releases,omitempty" yaml:"releases"`
	Faults   []Fault   `json:"faults,omitempty" yaml:"faults"`
	Events   []Event   `json:"events,omitempty" yaml:"events"`
}

// Overlap is one of the ways in which Azure may run operations on one scale set.
type Overlap string

// The ways that operations may overlap.
const (
	Independent    Overlap = "independent"     // each takes its own time; the default
	Merged         Overlap = "merged"          // all end with the last
	Queued         Overlap = "queued"          // each starts when the one before has ended
	PreemptDone    Overlap = "preempt_done"    // a new one cancels the others, whose work goes on
	PreemptDropped Overlap = "preempt_dropped" // a new one cancels the others and their work
)

// Boot is how long an application takes to start after its machine's operation has ended.
// The default is 20 to 40 seconds, spread evenly.
type Boot struct {
	Min time.Duration `json:"min,omitempty" yaml:"min"`
	Max time.Duration `json:"max,omitempty" yaml:"max"`
	// LongTail makes one start in ten take 2 to 10 times as long.
	LongTail bool `json:"long_tail,omitempty" yaml:"long_tail"`
}

// Release says how machines behave once they run something. It applies to a machine that fits
// all the values it gives; the first release that applies wins.
type Release struct {
	ImageVersion string `json:"image_version,omitempty" yaml:"image_version"`
	// ImageID is the ID of an image or of one of its versions.
	ImageID string `json:"image_id,omitempty" yaml:"image_id"`
	Size    string `json:"size,omitempty" yaml:"size"`
	// UserData and CustomData are plain text that the machine's data contains.
	UserData   string `json:"user_data,omitempty" yaml:"user_data"`
	CustomData string `json:"custom_data,omitempty" yaml:"custom_data"`
	// ExtensionSettings is text within the settings, protected or not, of one of its extensions.
	ExtensionSettings string `json:"extension_settings,omitempty" yaml:"extension_settings"`
	// Pool, Zone and Properties, some of a pool's own, choose among the new nodes of pools.
	Pool       string `json:"pool,omitempty" yaml:"pool"`
	Zone       string `json:"zone,omitempty" yaml:"zone"`
	Properties JSON   `json:"properties,omitempty" yaml:"properties"`

	NeverHealthy bool `json:"never_healthy,omitempty" yaml:"never_healthy"`
	// Slow is added to the boot time.
	Slow time.Duration `json:"slow,omitempty" yaml:"slow"`
	// BadAfter is how long the application stays healthy before it fails.
	BadAfter time.Duration `json:"bad_after,omitempty" yaml:"bad_after"`
	// DownFor, if set, is how long it then stays down before it starts again.
	DownFor           time.Duration `json:"down_for,omitempty" yaml:"down_for"`
	ProvisioningFails bool          `json:"provisioning_fails,omitempty" yaml:"provisioning_fails"`
	// AllocationFails and PodsNeverReady are for pools: Azure has no such machine to give, or
	// the node is Ready and its pods are not.
	AllocationFails bool `json:"allocation_fails,omitempty" yaml:"allocation_fails"`
	PodsNeverReady  bool `json:"pods_never_ready,omitempty" yaml:"pods_never_ready"`
	// Fires names an alert rule that fires once a machine has run the release for FiresAfter,
	// and resolves when none does.
	Fires      string        `json:"fires,omitempty" yaml:"fires"`
	FiresAfter time.Duration `json:"fires_after,omitempty" yaml:"fires_after"`
}

func (r *Release) neverServes() bool { return r.NeverHealthy || r.ProvisioningFails }
func (r *Release) harmful() bool {
	return r.neverServes() || r.BadAfter > 0 || r.PodsNeverReady || r.Fires != ""
}

func (r *Release) onlyForPools() bool {
	return r.Pool+r.Zone != "" || r.Properties != nil || r.AllocationFails || r.PodsNeverReady
}

func (r *Release) appliesTo(s setup) bool {
	fits := func(want, got string) bool { return want == "" || strings.EqualFold(want, got) }
	return !r.onlyForPools() && r.fitsExtensions(s.model) && fits(r.ImageVersion, s.disk.version) && fits(r.Size, s.model.size) &&
		(fits(r.ImageID, s.disk.family) || fits(r.ImageID, s.disk.family+"/versions/"+s.disk.version)) &&
		strings.Contains(s.model.userData, r.UserData) && strings.Contains(s.firstBoot.customData, r.CustomData)
}

func (r *Release) validate() error {
	if _, err := overlaid(nil, r.Properties); err != nil {
		return err
	}
	switch {
	case r.ImageVersion+r.ImageID+r.Size+r.UserData+r.CustomData+r.ExtensionSettings+r.Pool+r.Zone == "" && r.Properties == nil:
		return errors.New("say what it is: image_version, image_id, size, user_data, custom_data, extension_settings, pool, zone or properties")
	case r.Slow < 0 || r.BadAfter < 0 || r.FiresAfter < 0:
		return errors.New("slow, bad_after and fires_after cannot be negative")
	case r.DownFor < 0 || r.DownFor > 0 && r.BadAfter == 0:
		return errors.New("down_for goes with bad_after, and cannot be negative")
	case !r.harmful() && r.Slow == 0 && !r.AllocationFails:
		return errors.New("say what it does: never_healthy, slow, bad_after, fires, provisioning_fails, allocation_fails or pods_never_ready")
	}
	return nil
}

var overlaps = []Overlap{Independent, Merged, Queued, PreemptDone, PreemptDropped}

func (s *Scenario) validate() error {
	switch {
	case s.Overlap != "" && !slices.Contains(overlaps, s.Overlap):
		return fmt.Errorf("overlap is %q, want one of %v", s.Overlap, overlaps)
	case s.GraphLag != 0 && s.GraphLag < time.Second:
		return errors.New("graph_lag must be at least 1s")
	case s.PageSize < 0:
		return errors.New("page_size cannot be negative")
	case s.Boot.Min < 0 || (s.Boot.Max != 0 && s.Boot.Max < s.Boot.Min):
		return errors.New("boot needs 0 <= min <= max")
	}
	return errors.Join(
		s.Grid.validate(),
		validateEach("releases", s.Releases, (*Release).validate),
		validateEach("faults", s.Faults, (*Fault).validate),
		validateEach("events", s.Events, (*Event).validate),
	)
}

func validateEach[T any](name string, items []T, validate func(*T) error) error {
	for i := range items {
		if err := validate(&items[i]); err != nil {
			return fmt.Errorf("%s[%d]: %w", name, i, err)
		}
	}
	return nil
}

// Variant is one way in which Azure may differ from the default scenario.
type Variant struct {
	Name  string
	Apply func(*Scenario)
}

// Switches returns a variant for each value of each switch other than its default.
func Switches() []Variant {
	var variants []Variant
	for _, o := range overlaps[1:] {
		variants = append(variants, Variant{"overlap_" + string(o), func(s *Scenario) { s.Overlap = o }})
	}
	return append(variants,
		Variant{"conflict_on_arrival", func(s *Scenario) { s.ConflictOnArrival = true }},
		Variant{"upgrade_keeps_disk", func(s *Scenario) { s.UpgradeKeepsDisk = true }},
		Variant{"user_data_not_stale", func(s *Scenario) { s.UserDataNotStale = true }},
		Variant{"tags_and_capacity_stale", func(s *Scenario) { s.TagsAndCapacityStale = true }},
		Variant{"stale_by_generation", func(s *Scenario) { s.StaleByGeneration = true }},
		Variant{"reimage_keeps_version", func(s *Scenario) { s.ReimageKeepsVersion = true }},
		Variant{"values_show_at_end", func(s *Scenario) { s.ValuesShowAtEnd = true }},
		Variant{"health_lingers", func(s *Scenario) { s.HealthLingers = true }},
		Variant{"health_time_refreshes", func(s *Scenario) { s.HealthTimeRefreshes = true }},
		Variant{"power_state_missing", func(s *Scenario) { s.PowerStateMissing = true }},
		Variant{"page_size_50", func(s *Scenario) { s.PageSize = 50 }},
		Variant{"stopped_refuses", func(s *Scenario) { s.StoppedRefuses = true }},
		Variant{"instance_changes_etag", func(s *Scenario) { s.InstanceChangesEtag = true }},
		Variant{"actions_show_updating", func(s *Scenario) { s.ActionsShowUpdating = true }},
		Variant{"rolling_busy", func(s *Scenario) { s.RollingBusy = true }},
	)
}
