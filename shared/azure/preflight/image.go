package preflight

import (
	"context"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/kind/machine"
	"github.com/azroll/azroll/shared/plan"
)

const galleryAPI = "2024-03-03"

// Image checks that an image can be had in the region. For one that follows its
// latest version, it returns which that is.
func (c *Checks) Image(ctx context.Context, image machine.Image) (latest string, err error) {
	const check = "image"
	elsewhere := false
	switch {
	case image.Floats():
		latest, err = c.latest(ctx, image)
	case image.ID == "" || image.Version == "":
		_, err = c.describe(ctx, image)
	default:
		var reply azure.Reply
		reply, err = c.azure.GetShared(ctx, c.imagePath(image)+"/versions/"+image.Version, galleryAPI)
		_, here := c.replica(gjson.ParseBytes(reply.Body))
		elsewhere = err == nil && !here
	}
	switch hidden := azure.Is(err, http.StatusForbidden); {
	case image.Shared() && !image.Floats() && azure.Is(err, http.StatusNotFound, http.StatusBadRequest):
		// Another tenant's gallery answers alike for what is missing and what is hidden.
		c.target.Check(check, plan.Unchecked, "Azure does not show the shared image "+image.String())
	case hidden && image.Floats():
		c.target.Refuse(plan.NotAuthorized, "the versions of the image %s may not be listed, so latest cannot be resolved; name a version", image)
	case hidden:
		c.target.Check(check, plan.Unchecked, "the image "+image.String()+" may not be read")
	case azure.Is(err, http.StatusNotFound, http.StatusBadRequest), err == nil && image.Floats() && latest == "":
		c.target.Check(check, plan.Failed, fmt.Sprintf("the image %s was not found in %s", image, c.location))
	case err != nil:
		return "", err
	case elsewhere:
		c.target.Check(check, plan.Failed, fmt.Sprintf("the image %s is not replicated to %s; add that to its target regions", image, c.location))
	default:
		c.target.Check(check, plan.Passed, image.String())
	}
	return latest, nil
}

// describe reads the document that tells an image's generation and architecture:
// a marketplace version, a gallery's image definition, or a managed image.
func (c *Checks) describe(ctx context.Context, image machine.Image) (azure.Reply, error) {
	switch {
	case image.ID != "" && image.Version == "":
		return c.azure.GetShared(ctx, image.ID, "2024-11-01")
	case image.ID != "":
		return c.azure.GetShared(ctx, c.imagePath(image), galleryAPI)
	}
	version := image.Version
	if image.Floats() {
		var err error
		if version, err = c.latest(ctx, image); version == "" {
			return azure.Reply{}, err
		}
	}
	type key struct {
		market
		line, version string
	}
	return azure.Share(ctx, key{c.market(), image.Line(), version}, func() (azure.Reply, error) {
		return azure.Raw(ctx, nil, func(ctx context.Context) (armcompute.VirtualMachineImagesClientGetResponse, error) {
			return c.marketplace().Get(ctx, c.location, image.Publisher, image.Offer, image.SKU, version, nil)
		})
	})
}

// imagePath locates a gallery image. A shared or community one is read through
// the caller's own subscription and region.
func (c *Checks) imagePath(image machine.Image) string {
	if image.Shared() {
		return "/subscriptions/" + c.subscription() + "/providers/Microsoft.Compute/locations/" + c.location + image.ID
	}
	return image.ID
}

func (c *Checks) marketplace() *armcompute.VirtualMachineImagesClient {
	return azure.Typed(c.azure, c.subscription(), armcompute.NewVirtualMachineImagesClient)
}
