// Package resource names the things in Azure that azroll rolls.
package resource

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
)

// A Type is a Resource Manager type, in its canonical spelling.
type Type string

// The types that a request can target.
const (
	ScaleSet Type = "Microsoft.Compute/virtualMachineScaleSets"
	VM       Type = "Microsoft.Compute/virtualMachines"
	NodePool Type = "Microsoft.ContainerService/managedClusters/agentPools"
)

// shortNames holds what a selector calls each type.
var shortNames = map[Type]string{ScaleSet: "scale_set", VM: "vm", NodePool: "node_pool"}

// Types lists them.
func Types() []Type { return []Type{ScaleSet, VM, NodePool} }

// ShortName returns what a selector calls the type.
func (t Type) ShortName() string { return shortNames[t] }

// An ID names a target. Azure ignores letter case, so compare IDs by [ID.Key].
type ID struct {
	Subscription string
	Group        string
	Type         Type
	// Cluster is the AKS cluster of a node pool, and otherwise empty.
	Cluster string
	Name    string
}

const shape = "/subscriptions/SUBSCRIPTION/resourceGroups/GROUP/providers/Microsoft.Compute/virtualMachineScaleSets/NAME"

var root = regexp.MustCompile(`^(?i:subscriptions|communityGalleries|sharedGalleries)$`)

// Parse reads a resource ID, or the address of its page in the Azure portal.
func Parse(text string) (ID, error) {
	path, fromPortal := portalPath(strings.TrimSpace(text))
	parts := strings.Split(strings.Trim(path, "/"), "/")
	if len(parts) < 8 || !strings.EqualFold(parts[0], "subscriptions") ||
		!strings.EqualFold(parts[2], "resourceGroups") || !strings.EqualFold(parts[4], "providers") {
		return ID{}, fmt.Errorf("%q is not a resource ID; it should look like %s", text, shape)
	}
	id := ID{Subscription: strings.ToLower(parts[1]), Group: parts[3], Name: parts[7]}
	rest := parts[8:]
	named := parts[5] + "/" + parts[6]
	known := slices.IndexFunc(Types(), func(t Type) bool { return strings.EqualFold(named, string(t)) })
	switch {
	case known >= 0:
		id.Type = Types()[known]
	case strings.EqualFold(named, "Microsoft.ContainerService/managedClusters"):
		if len(rest) < 2 || !strings.EqualFold(rest[0], "agentPools") {
			return ID{}, fmt.Errorf("%s is a cluster; name one of its pools by adding /agentPools/NAME", id.Name)
		}
		id.Type, id.Cluster, id.Name, rest = NodePool, id.Name, rest[1], rest[2:]
	default:
		return ID{}, fmt.Errorf("azroll rolls scale sets, virtual machines and AKS pools, not %q", named)
	}
	// The portal adds the name of the open page; anything else is a child resource.
	if len(rest) > 1 || len(rest) == 1 && !fromPortal {
		return ID{}, fmt.Errorf("the ID should end at %q, but goes on with %q", id.Name, "/"+strings.Join(rest, "/"))
	}
	return id, id.check()
}

// Clean returns the ID of any resource, such as an image, as Azure writes it.
// Like [Parse] it takes a portal address, and does not mind slashes at the ends.
func Clean(text string) (string, error) {
	path, fromPortal := portalPath(strings.TrimSpace(text))
	parts := strings.Split(strings.Trim(path, "/"), "/")
	if fromPortal {
		parts = parts[:len(parts)&^1] // without the name of the open page
	}
	// An ID is pairs of a collection and a name.
	if len(parts) < 4 || len(parts)%2 != 0 || slices.Contains(parts, "") ||
		slices.Contains(parts, "..") || !root.MatchString(parts[0]) || strings.ContainsFunc(path, outsideID) {
		return "", fmt.Errorf("%q is not a resource ID; it should look like /subscriptions/SUBSCRIPTION/resourceGroups/GROUP/providers/PROVIDER/TYPE/NAME", text)
	}
	return "/" + strings.Join(parts, "/"), nil
}

// outsideID reports characters that would change the meaning of a URL made from an ID.
func outsideID(r rune) bool {
	return strings.ContainsRune(`?#%\`, r) || unicode.IsSpace(r) || !unicode.IsGraphic(r)
}

// portalPath returns the resource ID inside a portal address, or else text.
func portalPath(text string) (string, bool) {
	if strings.HasPrefix(text, "/") { // Every stored ID comes this way.
		return text, false
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" {
		return text, false
	}
	if _, path, ok := strings.Cut(u.Fragment, "resource/"); ok {
		path, _, _ = strings.Cut(path, "?")
		return path, true
	}
	return text, false
}

func (id ID) check() error {
	if !isGUID(id.Subscription) {
		return fmt.Errorf("the subscription %q is not a GUID; `az account show --query id` prints yours", id.Subscription)
	}
	names := []string{id.Group, id.Name}
	if id.Type == NodePool {
		names = append(names, id.Cluster)
	}
	for _, name := range names {
		if name == "" {
			return errors.New("the resource ID has an empty name between two slashes")
		}
		if !isName(name) {
			return fmt.Errorf("%q is not a name that Azure allows", name)
		}
	}
	return nil
}

// GroupPath returns the ID of the target's resource group.
func (id ID) GroupPath() string {
	return "/subscriptions/" + id.Subscription + "/resourceGroups/" + id.Group
}

// ClusterPath returns the ID of a node pool's cluster.
func (id ID) ClusterPath() string {
	return id.GroupPath() + "/providers/Microsoft.ContainerService/managedClusters/" + id.Cluster
}

// RootPath returns the ID of the top-level resource that holds the target: a node
// pool's cluster, or else the target itself.
func (id ID) RootPath() string {
	if id.Type == NodePool {
		return id.ClusterPath()
	}
	return id.String()
}

// String returns the full resource ID.
func (id ID) String() string {
	switch id.Type {
	case "":
		return ""
	case NodePool:
		return id.ClusterPath() + "/agentPools/" + id.Name
	default:
		return id.GroupPath() + "/providers/" + string(id.Type) + "/" + id.Name
	}
}

// Short returns a name for people: group/name, or cluster/pool.
func (id ID) Short() string {
	if id.Type == NodePool {
		return id.Cluster + "/" + id.Name
	}
	return id.Group + "/" + id.Name
}

// Key is equal for every spelling of one ID.
func (id ID) Key() string { return strings.ToLower(id.String()) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*id = ID{}
		return nil
	}
	*id, err = Parse(string(text))
	return err
}

// isGUID takes only the usual form, without braces or a prefix.
func isGUID(text string) bool { return len(text) == 36 && uuid.Validate(text) == nil }

// isName is written out because each step parses many IDs, and a pattern with
// Unicode classes and a length is slow.
func isName(text string) bool {
	const longest = 90
	return text != "" && utf8.RuneCountInString(text) <= longest && !strings.HasSuffix(text, ".") && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_().-", r)
	})
}
