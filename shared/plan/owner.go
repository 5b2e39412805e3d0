package plan

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/request"
)

// Tags are the tags that bind a target, with their names in lower case.
type Tags struct {
	byName map[string]string
	// GroupUnread is true if Azure would not show the resource group's tags.
	GroupUnread bool
}

// InheritTags joins the tags of holders: a target's, then its cluster's, then its
// resource group's. The nearest one wins.
func InheritTags(holders ...gjson.Result) Tags {
	t := Tags{byName: map[string]string{}}
	for _, holder := range holders {
		for name, value := range holder.Map() {
			if name = strings.ToLower(name); t.byName[name] == "" {
				t.byName[name] = strings.TrimSpace(value.String())
			}
		}
	}
	return t
}

// Get returns a tag's value, or "".
func (t Tags) Get(name string) string { return t.byName[name] }

// An Owner holds the limits and options that a target's tags set.
type Owner struct {
	// KeepsModel is true if another tool owns the model and azroll only rolls.
	KeepsModel bool
	// Follows and Repairs ask for rollouts that start by themselves.
	Follows, Repairs bool
	MaxUnavailable   *request.Amount
	MaxDisruption    *field.Action
	Window           *request.Window
	// Approval is true if a second person must release each plan.
	Approval bool
	// TrustsAgent is true if a running machine with a ready agent counts as healthy.
	TrustsAgent bool
	// Garbled says why a limit cannot be read. That refuses every plan, since
	// ignoring it would loosen what the owner meant.
	Garbled *Reason
}

// Allows reports whether the owner lets an action be done to a machine.
func (o Owner) Allows(action field.Action) bool {
	return o.MaxDisruption == nil || action <= *o.MaxDisruption
}

// ReadOwner reads the owner's tags into the plan, and refuses a target that they
// keep from azroll, or from a request that sets fields.
func (t *Target) ReadOwner(in Input, tags Tags) {
	owner := &t.Owner
	if tags.GroupUnread {
		if in.Deployed {
			t.Refuse(NotAuthorized, "the controller may not read the tags of resource group %s, which could limit this rollout; give its identity read access there", in.Target.Group)
		}
		t.Check("owner's tags", Unchecked, "you may not read the tags of resource group "+in.Target.Group)
	}
	switch mode := strings.ToLower(tags.Get("azroll")); mode {
	case "manage":
	case "roll", "follow":
		owner.KeepsModel, owner.Follows = true, mode == "follow"
		if len(in.Request.Set) > 0 {
			t.Refuse(OwnerLimit, "%s is tagged azroll=%s, so another tool owns its model; change it there, and send azroll a request without set", t.ID.Name, mode)
		}
	case "":
		if in.Deployed {
			t.Refuse(NotOptedIn, "%s has not opted in; its owner can tag it, or its resource group, azroll=manage", t.ID.Name)
		}
	default:
		t.Refuse(NotOptedIn, "%s is tagged azroll=%q, which is not manage, roll or follow", t.ID.Name, mode)
	}
	owner.MaxUnavailable = readTag[request.Amount](t, tags, "azroll-max-unavailable")
	owner.MaxDisruption = readTag[field.Action](t, tags, "azroll-max-disruption")
	owner.Window = readTag[request.Window](t, tags, "azroll-window")
	approval := strings.ToLower(tags.Get("azroll-approval"))
	if owner.Approval = approval != ""; owner.Approval && approval != "required" {
		owner.Garbled = Because(OwnerLimit, "the tag azroll-approval on %s is %q, and its only value is required", t.ID.Name, approval)
	}
	health := tags.Get("azroll-health")
	if owner.TrustsAgent = strings.EqualFold(health, string(request.AgentHealth)); health != "" && !owner.TrustsAgent {
		owner.Garbled = Because(OwnerLimit, "the tag azroll-health on %s is %q, and its only value is agent", t.ID.Name, health)
	}
	owner.Repairs = strings.EqualFold(tags.Get("azroll-drift"), "repair")
	t.OwnerWindow = owner.Window
}

// readTag parses a limit, or returns nil.
func readTag[T any, P interface {
	*T
	UnmarshalText([]byte) error
}](t *Target, tags Tags, name string) *T {
	text := tags.Get(name)
	if text == "" {
		return nil
	}
	value := new(T)
	if err := P(value).UnmarshalText([]byte(text)); err != nil {
		t.Owner.Garbled = Because(OwnerLimit, "the tag %s on %s cannot be read: %v", name, t.ID.Name, err)
		return nil
	}
	return value
}

// Budget fits the plan's strategy to the owner's tags and to the number of
// running machines.
func (t *Target) Budget(running int) {
	t.Ceiling, t.Running = t.Owner.MaxUnavailable, running
	t.MaxUnavailable = MaxUnavailable(t.Strategy, t.Ceiling, running)
	if asked := t.Strategy.MaxUnavailable; t.MaxUnavailable < asked.Of(running) && t.Action > field.None {
		t.Note("The tag azroll-max-unavailable=%s narrows max_unavailable from %s.", t.Ceiling, asked)
	}
	if t.Owner.KeepsModel {
		t.Strategy.OnFailure = request.Pause
	}
}

// MaxUnavailable returns how many of the running machines may be down at once, under
// the owner's ceiling if there is one.
func MaxUnavailable(s request.Strategy, ceiling *request.Amount, running int) int {
	window := s.MaxUnavailable.Of(running)
	if ceiling != nil {
		window = min(window, ceiling.Of(running))
	}
	return window
}
