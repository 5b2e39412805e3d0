package handlers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/drift"

	"github.com/azroll/azroll/shared/resource"
)

// A source is a family of event types, with the way to read them.
type source struct {
	prefix string
	names  []string
	read   reader
}

type reader func(event) []drift.Hint

var sources = []source{
	{"Microsoft.Resources.Resource", []string{"WriteSuccess", "WriteCancel", "DeleteSuccess", "DeleteCancel"}, readWrite},
	// A call that failed may have been refused, so its caller is not said to have written.
	{"Microsoft.Resources.Resource", []string{"WriteFailure", "DeleteFailure", "ActionSuccess", "ActionFailure", "ActionCancel"}, readOperation},
	{"Microsoft.ResourceNotifications.Resources.", []string{"CreatedOrUpdated", "Deleted"}, readNotification},
	{"Microsoft.ResourceNotifications.HealthResources.", []string{"AvailabilityStatusChanged", "ResourceAnnotated"}, readHealth},
	{"Microsoft.ContainerService.NodePoolRolling", []string{"Started", "Succeeded", "Failed"}, readRolling},
}

// EventTypes lists the types of event that azroll reads, for an event subscription's filter.
func EventTypes() []string {
	var types []string
	for _, s := range sources {
		for _, name := range s.names {
			types = append(types, s.prefix+name)
		}
	}
	return types
}

// OperationPrefixes lists how data.operationName begins in the events of
// Microsoft.Resources that azroll reads. The other types have no such member.
func OperationPrefixes() []string {
	var prefixes []string
	for _, t := range resource.Types() {
		prefixes = append(prefixes, string(t)+"/")
	}
	return append(prefixes, "Microsoft.Resources/tags/")
}

func readerOf(eventType string) reader {
	for _, s := range sources {
		if slices.ContainsFunc(s.names, func(name string) bool { return strings.EqualFold(s.prefix+name, eventType) }) {
			return s.read
		}
	}
	return nil
}

// hints returns a hint for each target that the event is about.
func (e event) hints() []drift.Hint {
	read := readerOf(e.Type)
	if read == nil {
		return nil
	}
	hints := read(e)
	for i := range hints {
		hints[i].By, hints[i].Time = e.Data.caller(), e.Time
	}
	return hints
}

func readWrite(e event) []drift.Hint     { return e.operated(true) }
func readOperation(e event) []drift.Hint { return e.operated(false) }

func (e event) operated(wrote bool) []drift.Hint {
	if !slices.ContainsFunc(OperationPrefixes(), func(prefix string) bool { return begins(e.Data.OperationName, prefix) }) {
		return nil
	}
	return about(cmp.Or(e.Data.ResourceURI, e.Subject), wrote)
}

// readNotification also tells a Flexible set of its member, which only these events link it to.
func readNotification(e event) []drift.Hint {
	info := e.Data.ResourceInfo
	return append(about(cmp.Or(info.ID, e.Subject), true), about(info.Properties.VirtualMachineScaleSet.ID, false)...)
}

func readHealth(e event) []drift.Hint {
	return about(cmp.Or(e.Data.ResourceInfo.Properties.TargetResourceID, e.Subject), false)
}

// readRolling joins the cluster, which is the event's source, to the pool in its data.
func readRolling(e event) []drift.Hint {
	return about(e.Source+"/agentPools/"+e.Data.NodePoolName, false)
}

// about returns a hint for the target that the resource is or belongs to, if any.
func about(id string, wrote bool) []drift.Hint {
	const topLevel, nested = 8, 10 // the segments in the ID of a set or VM, and in that of a pool
	segments := strings.Split(strings.Trim(id, "/"), "/")
	for _, n := range []int{topLevel, nested} {
		if len(segments) < n {
			break
		}
		if target, err := resource.Parse("/" + strings.Join(segments[:n], "/")); err == nil {
			return []drift.Hint{{Target: target, Wrote: wrote && inModel(strings.Join(segments[n:], "/"))}}
		}
	}
	return nil
}

// inModel reports whether a path below a target is part of its model, as an instance is not.
func inModel(below string) bool {
	return below == "" || begins(below, "extensions/") || begins(below, "providers/Microsoft.Resources/tags/")
}

func begins(text, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(text), strings.ToLower(prefix))
}
