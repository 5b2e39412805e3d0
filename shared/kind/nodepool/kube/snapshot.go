package kube

import (
	"context"
	"encoding/json"
	"fmt"
)

// Snapshot returns the objects that bear on a drain, as Kubernetes writes them
// but with only the fields that azroll reads, so that they can be shared.
func (c *Client) Snapshot(ctx context.Context) ([]json.RawMessage, error) {
	var all []json.RawMessage
	for _, kind := range []struct {
		version, name, path string
		trim                func(string) ([]byte, error)
	}{
		{"v1", "Node", nodesPath, trim(func(o *nodeObject) { dropMessages(o.Status.Conditions) })},
		{"v1", "Pod", podsPath, trim(func(o *podObject) { dropMessages(o.Status.Conditions) })},
		{"policy/v1", "PodDisruptionBudget", budgetsPath, trim(func(*budgetObject) {})},
		{"v1", "PersistentVolumeClaim", claimsPath, trim(func(*claimObject) {})},
		{"v1", "PersistentVolume", volumesPath, trim(func(*volumeObject) {})},
	} {
		err := c.list(ctx, kind.path, func(text string) error {
			object, err := kind.trim(text)
			if err == nil { // The items of a list do not say what they are.
				all = append(all, fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, kind.version, kind.name, object[1:]))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// trim returns a function that cuts an object's JSON down to the fields of O.
func trim[O any](edit func(*O)) func(string) ([]byte, error) {
	return func(text string) ([]byte, error) {
		var object O
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			return nil, err
		}
		edit(&object)
		return json.Marshal(object)
	}
}

// dropMessages drops the conditions' messages, which are free text and could hold a secret.
func dropMessages(conditions []condition) {
	for i := range conditions {
		conditions[i].Message = ""
	}
}
