package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// A Size is a VM size as the region offers it to the subscription.
type Size struct {
	Name string
	// Family names the quota that the size counts against.
	Family string
	VCPUs  int
	// Zones are those where the subscription may use the size, in order.
	Zones []string
	// Restriction is Azure's reason if the subscription may not use it in the region at all.
	Restriction string

	capabilities gjson.Result
}

// Size checks that a VM size can be had in the region, and in each of the zones.
// It returns the zero Size if Azure does not tell of it.
func (c *Checks) Size(ctx context.Context, name string, zones []string) (Size, error) {
	const check = "size"
	sizes, err := c.readSizes(ctx)
	size, listed := sizes[strings.ToLower(name)]
	missing := without(zones, size.Zones)
	switch {
	case azure.Is(err, http.StatusForbidden):
		c.check(check, plan.Unchecked, "the sizes in "+c.location+" may not be listed")
	case err != nil:
		return Size{}, err
	case !listed:
		c.check(check, plan.Failed, fmt.Sprintf("the size %s is not offered in %s", name, c.location))
	case size.Restriction != "":
		c.check(check, plan.Failed, fmt.Sprintf("the size %s is restricted for this subscription in %s (%s)", size.Name, c.location, size.Restriction))
	case len(missing) > 0:
		where := "in no zone there"
		if len(size.Zones) > 0 {
			where = "in " + zoneList(size.Zones)
		}
		c.check(check, plan.Failed, fmt.Sprintf("the size %s is not available in %s of %s; this subscription can have it %s", size.Name, zoneList(missing), c.location, where))
	case len(zones) > 0:
		c.check(check, plan.Passed, size.Name+" in "+zoneList(zones))
	default:
		c.check(check, plan.Passed, size.Name)
	}
	return size, nil
}

// Zones checks that the region has the zones, and offers the size in each.
func (c *Checks) Zones(ctx context.Context, size string, zones []string) error {
	if len(zones) == 0 {
		return nil
	}
	if _, err := c.readSizes(ctx); err != nil && !azure.Is(err, http.StatusForbidden) {
		return err
	}
	switch missing := without(zones, c.zones); {
	case len(c.sizes) == 0 || len(missing) == 0:
		_, err := c.Size(ctx, size, zones)
		return err
	case len(c.zones) == 0:
		c.check("zones", plan.Failed, c.location+" has no availability zones; leave the zones out")
	default:
		c.check("zones", plan.Failed, fmt.Sprintf("%s has no %s; it has %s", c.location, zoneList(missing), zoneList(c.zones)))
	}
	return nil
}

// capability returns one of the size's capabilities, all of which Azure writes as strings.
func (s Size) capability(name string) gjson.Result { return named(s.capabilities, name) }

// named looks a value up in a list of names and values.
func named(list gjson.Result, name string) gjson.Result {
	return list.Get(`#(name=="` + name + `").value`)
}

func without(zones, others []string) []string {
	return slices.DeleteFunc(slices.Clone(zones), func(zone string) bool { return slices.Contains(others, zone) })
}

func zoneList(zones []string) string { return plan.Name("zone", slices.Sorted(slices.Values(zones))) }

// An offer is what a region has for a subscription. Plans share it, so it is never changed.
type offer struct {
	// sizes are by their names in lower case.
	sizes map[string]Size
	// zones are those in which the region has any size.
	zones []string
}

func (c *Checks) readSizes(ctx context.Context) (map[string]Size, error) {
	if c.sizes == nil {
		c.offer, c.sizesErr = cachedOffer(ctx, c.market(), func() (offer, error) { return c.listSizes(ctx) })
	}
	return c.sizes, c.sizesErr
}

func (c *Checks) listSizes(ctx context.Context) (offer, error) {
	client := azure.Typed(c.azure, c.subscription(), armcompute.NewResourceSKUsClient)
	list, err := c.azure.All(ctx, azure.First(client.NewListPager(&armcompute.ResourceSKUsClientListOptions{
		Filter: new("location eq '" + c.location + "'"),
	})))
	o := offer{sizes: map[string]Size{}}
	for _, sku := range list.Items {
		if strings.EqualFold(sku.Get("resourceType").Str, "virtualMachines") {
			size := sizeOf(sku)
			o.sizes[strings.ToLower(size.Name)] = size
			for _, zone := range sku.Get("locationInfo.0.zones").Array() {
				if !slices.Contains(o.zones, zone.String()) {
					o.zones = append(o.zones, zone.String())
				}
			}
		}
	}
	return o, err
}

// sizeOf reads a resource SKU that was listed for one region.
func sizeOf(sku gjson.Result) Size {
	size := Size{
		Name: sku.Get("name").Str, Family: sku.Get("family").Str,
		capabilities: sku.Get("capabilities"),
	}
	size.VCPUs = int(size.capability("vCPUs").Int())
	size.Zones = field.Texts(sku.Get("locationInfo.0.zones"))
	slices.Sort(size.Zones)
	for _, restriction := range sku.Get("restrictions").Array() {
		if strings.EqualFold(restriction.Get("type").Str, "Location") {
			size.Restriction = cmp.Or(restriction.Get("reasonCode").Str, "no reason given")
		}
		size.Zones = without(size.Zones, field.Texts(restriction.Get("restrictionInfo.zones")))
	}
	return size
}
