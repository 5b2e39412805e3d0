package kinds

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/inventory"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

const groupVersion = "2021-04-01"

// Snapshot reads a request's targets, so that it can be rehearsed on a copy. It
// includes their resource groups, whose tags they inherit.
func Snapshot(ctx context.Context, c *azure.Client, r request.Request) ([]json.RawMessage, error) {
	targets, err := targetsOf(ctx, c, r)
	if err != nil {
		return nil, err
	}
	var docs []json.RawMessage
	copied := map[string]bool{}
	first := func(path string) bool {
		again := copied[strings.ToLower(path)]
		copied[strings.ToLower(path)] = true
		return !again
	}
	for _, id := range targets {
		if !first(id.RootPath()) { // A pool's copy is that of its cluster.
			continue
		}
		own, err := snapshot(ctx, c, id, r.Action)
		if err != nil {
			return nil, err
		}
		// A Flexible set's member may also be a target itself.
		own = slices.DeleteFunc(own, func(doc json.RawMessage) bool {
			path := gjson.GetBytes(doc, "id").Str
			return path != "" && !strings.EqualFold(path, id.RootPath()) && !first(path)
		})
		if docs = append(docs, own...); !first(id.GroupPath()) {
			continue
		}
		// A role on the target alone cannot read the group, nor need it.
		if group, err := c.Get(ctx, id.GroupPath(), groupVersion); err == nil {
			docs = append(docs, group.Body)
		} else if own == nil || !azure.Is(err, http.StatusForbidden) {
			return nil, fmt.Errorf("read the resource group %s: %w", id.Group, err)
		}
	}
	return docs, nil
}

func snapshot(ctx context.Context, c *azure.Client, id resource.ID, action request.Action) ([]json.RawMessage, error) {
	k, err := All.Connect(c).Of(id)
	if err != nil {
		return nil, err
	}
	docs, err := k.Snapshot(ctx, id)
	refusal := azure.Unreadable(err, id)
	mayBeAbsent := action.Lifecycle() && id.Type == resource.ScaleSet
	switch {
	case refusal == nil:
		return docs, err
	case refusal.Code == plan.TargetNotFound && mayBeAbsent:
		return nil, nil // It is yet to be created, or already deleted.
	default:
		return nil, refusal
	}
}

// targetsOf returns what a request lists or selects, perhaps more than once.
func targetsOf(ctx context.Context, c *azure.Client, r request.Request) ([]resource.ID, error) {
	var ids []resource.ID
	var picker inventory.Picker
	for _, w := range r.AsWaves() {
		if ids = append(ids, w.Targets...); w.Select == nil {
			continue
		}
		matched, _, err := picker.Pick(ctx, c, *w.Select)
		if err != nil {
			return nil, err
		}
		if len(matched) == 0 {
			return nil, plan.Because(plan.TargetNotFound, "the selector of wave %s matches nothing", w.Name)
		}
		ids = append(ids, matched...)
	}
	return ids, nil
}
