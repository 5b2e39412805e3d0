package preflight

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
)

// Addresses is a step that takes Count addresses in a subnet, given by its ID,
// or releases them if it is negative.
type Addresses struct {
	Subnet string
	Count  int
}

const (
	networkAPI = "2024-05-01"
	// reservedAddresses are the first four and the last of each prefix, which Azure keeps.
	reservedAddresses = 5
)

// Subnets checks that each subnet has the IPv4 addresses for the steps at their
// peak. A step with no subnet is in a network that AKS manages, and is skipped.
func (c *Checks) Subnets(ctx context.Context, steps ...Addresses) error {
	var addresses tally
	for _, step := range steps {
		if step.Subnet != "" {
			addresses.add(step.Subnet, step.Count)
		}
	}
	for _, need := range addresses.needs() {
		if err := c.checkSubnet(ctx, need); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checks) checkSubnet(ctx context.Context, need *demand) error {
	const check = "subnet"
	name := "the subnet " + path.Base(need.name)
	reply, err := c.azure.Get(ctx, need.name, networkAPI)
	subnet := gjson.GetBytes(reply.Body, "properties")
	usable := usableAddresses(subnet)
	switch {
	case azure.Is(err, http.StatusForbidden):
		c.target.Check(check, plan.Unchecked, name+" may not be read")
	case azure.Is(err, http.StatusNotFound):
		c.target.Check(check, plan.Failed, "the subnet "+need.name+" was not found")
	case err != nil:
		return err
	case usable == 0:
		c.target.Check(check, plan.Unchecked, name+" shows no IPv4 prefix")
	default:
		used, err := c.usedAddresses(ctx, need.name, subnet)
		if err != nil {
			return err
		}
		r := room{needed: need.peak, free: usable - used}
		if figures := r.in("address", "addresses"); r.short() {
			c.target.Check(check, plan.Failed, fmt.Sprintf("%s is too small: %s, of %d", name, figures, usable))
		} else {
			c.target.Check(check, plan.Passed, name+": "+figures)
		}
	}
	return nil
}

func usableAddresses(subnet gjson.Result) int {
	prefixes := subnet.Get("addressPrefixes").Array()
	if len(prefixes) == 0 {
		prefixes = subnet.Get("addressPrefix").Array()
	}
	usable := 0
	for _, text := range prefixes {
		if prefix, err := netip.ParsePrefix(text.Str); err == nil && prefix.Addr().Is4() {
			usable += max(0, 1<<(32-prefix.Bits())-reservedAddresses)
		}
	}
	return usable
}

// usedAddresses asks the network, which also counts addresses that no interface
// holds, such as pods'. A caller with rights on the subnet alone cannot, and has
// only the subnet's own list to go by.
func (c *Checks) usedAddresses(ctx context.Context, id string, subnet gjson.Result) (int, error) {
	usages, err := c.azure.All(ctx, func(ctx context.Context) (azure.Reply, error) {
		return c.azure.Get(ctx, path.Join(id, "../../usages"), networkAPI)
	})
	if err != nil && !azure.Is(err, http.StatusForbidden, http.StatusNotFound) {
		return 0, err
	}
	for _, usage := range usages.Items {
		// Azure gives -1 for a subnet that it does not count.
		if used := usage.Get("currentValue").Int(); used >= 0 && strings.EqualFold(usage.Get("id").Str, id) {
			return int(used), nil
		}
	}
	return int(subnet.Get("ipConfigurations.#").Int()), nil
}
