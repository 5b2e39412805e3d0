package preflight

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/resource"
)

// Latest returns the version that a floating image stands for in a target's
// region, or "" if it has none there.
func Latest(ctx context.Context, c *azure.Client, id resource.ID, location string, image machine.Image) (string, error) {
	return New(c, &plan.Target{ID: id}, location).latest(ctx, image)
}

func (c *Checks) latest(ctx context.Context, image machine.Image) (string, error) {
	list := c.galleryVersions
	if image.ID == "" {
		list = c.marketplaceVersions
	}
	type key struct {
		market
		line string
	}
	versions, err := azure.Share(ctx, key{c.market(), image.Line()}, func() ([]string, error) { return list(ctx, image) })
	return machine.Newest(versions), err
}

func (c *Checks) marketplaceVersions(ctx context.Context, image machine.Image) ([]string, error) {
	reply, err := azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.VirtualMachineImagesClientListResponse, error) {
		return c.marketplace().List(ctx, c.location, image.Publisher, image.Offer, image.SKU, nil)
	})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, version := range gjson.ParseBytes(reply.Body).Array() {
		names = append(names, version.Get("name").Str)
	}
	return names, nil
}

// galleryVersions lists those that Azure would consider for latest in the region.
func (c *Checks) galleryVersions(ctx context.Context, image machine.Image) ([]string, error) {
	path := c.imagePath(image) + "/versions"
	list, err := c.azure.All(ctx, func(ctx context.Context) (azure.Reply, error) { return c.azure.Get(ctx, path, galleryAPI) })
	if err != nil {
		return nil, err
	}
	var names []string
	for _, version := range slices.DeleteFunc(list.Items, c.withheld) {
		name, state := version.Get("name").Str, strings.ToLower(version.Get("properties.provisioningState").Str)
		serves := state == "" || state == "succeeded"
		// A version that is being copied to another region still serves in this
		// one. To pass over it would take its machines back to the one before.
		if state == "updating" {
			if serves, err = c.replicated(ctx, path+"/"+name); err != nil {
				return nil, err
			}
		}
		if serves {
			names = append(names, name)
		}
	}
	return names, nil
}

// withheld reports whether a gallery version is kept from being latest in the region.
func (c *Checks) withheld(version gjson.Result) bool {
	settings, here := c.replica(version)
	if excluded := settings.Get("excludeFromLatest"); excluded.Exists() {
		return excluded.Bool()
	}
	return !here || version.Get("properties.publishingProfile.excludeFromLatest").Bool() || version.Get("properties.excludeFromLatest").Bool()
}

// replica returns a gallery version's settings for the region, and whether it is
// meant to be there. Another's gallery names no regions, and shows only what is.
func (c *Checks) replica(version gjson.Result) (settings gjson.Result, here bool) {
	regions := version.Get("properties.publishingProfile.targetRegions").Array()
	if at := slices.IndexFunc(regions, func(r gjson.Result) bool { return region(r.Get("name").Str) == c.location }); at >= 0 {
		return regions[at], true
	}
	return gjson.Result{}, len(regions) == 0
}

// replicated reports whether the copy of a gallery version in the region is complete.
func (c *Checks) replicated(ctx context.Context, path string) (bool, error) {
	reply, err := c.azure.Query(ctx, path, url.Values{"api-version": {galleryAPI}, "$expand": {"ReplicationStatus"}})
	return slices.ContainsFunc(gjson.GetBytes(reply.Body, "properties.replicationStatus.summary").Array(), func(r gjson.Result) bool {
		return region(r.Get("region").Str) == c.location && strings.EqualFold(r.Get("state").Str, "Completed")
	}), err
}
