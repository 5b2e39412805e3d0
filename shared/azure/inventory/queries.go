package inventory

import (
	"fmt"
	"strings"
)

// Resource Graph allows several joins only between Resources and
// ResourceContainers, so each relation of a target is a query of its own. Every
// query returns an id and has an order, without which it cannot be paged.

const targetsQuery = `Resources
| where type in~ ('microsoft.compute/virtualmachinescalesets', 'microsoft.compute/virtualmachines', 'microsoft.containerservice/managedclusters')
| extend groupName = tolower(resourceGroup)
| join kind=leftouter (
    ResourceContainers
    | where type =~ 'microsoft.resources/subscriptions/resourcegroups'
    | project groupName = tolower(name), groupTags = tags
  ) on groupName
| extend lowerId = tolower(id), pools = properties.agentPoolProfiles, memberOf = tostring(properties.virtualMachineScaleSet.id)
| where isempty(memberOf) or tostring(tags) contains 'azroll'
`

const listQuery = targetsQuery + `| project id, lowerId, location, tags, groupTags, pools, memberOf
| order by lowerId asc`

// watchQuery only narrows the search. The graph tells tag names apart by their
// letter case, which Azure does not, so the tags are judged afterwards.
const watchQuery = targetsQuery + `| where tostring(tags) contains 'azroll' or tostring(groupTags) contains 'azroll' or tostring(pools) contains 'azroll'
| project id, lowerId, location, tags, groupTags, pools, memberOf, sku, zones, identity, plan, properties
| order by lowerId asc`

// A relation is a type of resource that belongs to targets.
type relation struct {
	// rows selects them, owner is their target's ID, and state what matters of each.
	rows, owner, state string
}

const (
	parentID     = `strcat_array(array_slice(split(id, '/'), 0, 8), '/')`
	machineState = `properties.latestModelApplied, '|', sku.name, '|', properties.hardwareProfile.vmSize, '|', properties.storageProfile.imageReference, '|', tostring(properties.provisioningState) =~ 'Failed'`
)

var (
	instances = &relation{
		rows:  `ComputeResources | where type =~ 'microsoft.compute/virtualmachinescalesets/virtualmachines'`,
		owner: parentID, state: machineState,
	}
	members = &relation{
		rows:  `Resources | where type =~ 'microsoft.compute/virtualmachines'`,
		owner: `tostring(properties.virtualMachineScaleSet.id)`, state: machineState,
	}
	autoscalers = &relation{
		rows:  `Resources | where type =~ 'microsoft.insights/autoscalesettings' and tostring(properties.enabled) =~ 'true'`,
		owner: `tostring(properties.targetResourceUri)`, state: `name`,
	}
	extensions = &relation{
		rows:  `Resources | where type =~ 'microsoft.compute/virtualmachines/extensions'`,
		owner: parentID,
		state: `name, '|', properties.publisher, '|', properties.type, '|', properties.typeHandlerVersion, '|', properties.autoUpgradeMinorVersion, '|', properties.enableAutomaticUpgrade, '|', properties.forceUpdateTag, '|', properties.settings`,
	}
)

// query summarises the relation for each owner from first to last. It gathers
// distinct states and does not count them, so that scaling changes nothing.
func (r *relation) query(first, last string) string {
	return fmt.Sprintf(`%s
| extend ownerId = tolower(%s)
| where strcmp(ownerId, %s) >= 0 and strcmp(ownerId, %s) <= 0
| summarize states = make_set(strcat(%s)), behind = countif(tostring(properties.latestModelApplied) =~ 'false') by ownerId
| project id = ownerId, states, behind
| order by id asc`, r.rows, r.owner, quote(first), quote(last), r.state)
}

var escapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`)

// quote makes a string literal, in which a resource's name stays text.
func quote(text string) string { return "'" + escapes.Replace(text) + "'" }
