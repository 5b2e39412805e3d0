package preflight

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
)

// Cores is a step that adds Count machines of a size, or removes them if it is negative.
type Cores struct {
	Size  string
	Count int
}

const (
	quotaCheck    = "quota"
	regionalQuota = "cores"
	spotQuota     = "lowPriorityCores"
)

// Quota checks that the vCPU quotas hold the steps at their peak: the region's,
// then each family's. Spot machines count only against a quota of their own.
// Steps that never need more than today add no check.
func (c *Checks) Quota(ctx context.Context, spot bool, steps ...Cores) error {
	if !slices.ContainsFunc(steps, func(step Cores) bool { return step.Count > 0 }) {
		return nil
	}
	err := c.quota(ctx, spot, steps)
	if azure.Is(err, http.StatusForbidden) {
		c.target.Check(quotaCheck, plan.Unchecked, "the quotas in "+c.location+" may not be read")
		return nil
	}
	return err
}

func (c *Checks) quota(ctx context.Context, spot bool, steps []Cores) error {
	sizes, err := c.readSizes(ctx)
	if err != nil {
		return err
	}
	var cores tally
	for _, step := range steps {
		// A retired size may still be in use. What it releases is left uncounted.
		size, listed := sizes[strings.ToLower(step.Size)]
		switch {
		case !listed && step.Count > 0:
			c.target.Check(quotaCheck, plan.Unchecked, "Azure does not say how many vCPUs "+step.Size+" has")
			return nil
		case spot:
			cores.add(spotQuota, step.Count*size.VCPUs)
		default:
			cores.add(regionalQuota, step.Count*size.VCPUs)
			cores.add(size.Family, step.Count*size.VCPUs)
		}
	}
	needs := cores.needs()
	if len(needs) == 0 {
		return nil
	}
	client := azure.Typed(c.azure, c.subscription(), armcompute.NewUsageClient)
	usages, err := c.azure.All(ctx, azure.First(client.NewListPager(c.location, nil)))
	if err != nil {
		return err
	}
	for _, need := range needs {
		c.checkQuota(need, usages.Items)
	}
	return nil
}

func (c *Checks) checkQuota(need *demand, usages []gjson.Result) {
	name := need.name
	switch name {
	case regionalQuota:
		name = "regional"
	case spotQuota:
		name = "Spot"
	}
	quota := fmt.Sprintf("the %s quota in %s", name, c.location)
	i := slices.IndexFunc(usages, func(u gjson.Result) bool { return strings.EqualFold(u.Get("name.value").Str, need.name) })
	if i < 0 {
		c.target.Check(quotaCheck, plan.Unchecked, "Azure does not list "+quota)
		return
	}
	limit := usages[i].Get("limit").Int()
	r := room{needed: need.peak, free: int(limit - usages[i].Get("currentValue").Int())}
	if figures := r.in("vCPU", "vCPUs"); r.short() {
		c.target.Check(quotaCheck, plan.Failed, fmt.Sprintf("%s is too low: %s, of %d; ask Azure to raise it", quota, figures, limit))
	} else {
		c.target.Check(quotaCheck, plan.Passed, quota+": "+figures)
	}
}
