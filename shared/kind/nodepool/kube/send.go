package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/kind/nodepool/drain"
	"github.com/azroll/azroll/shared/scheduler"
)

// Send carries out an action of package drain. Each is safe to repeat. It
// returns an error if it is unknown what the cluster did.
func (c *Client) Send(ctx context.Context, op *scheduler.Operation) (scheduler.Receipt, error) {
	var wrote atomic.Bool
	var err error
	if op.Action.Verb == drain.VerbEvict {
		err = c.evictAll(ctx, op.Action, &wrote)
	} else {
		err = c.each(len(op.Units), func(i int) error { return c.mark(ctx, op.Units[i], op.Action, &wrote) })
	}
	if err == nil {
		return scheduler.Receipt{Status: scheduler.Completed}, nil
	}
	failure, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return scheduler.Receipt{}, err
	}
	seconds, _ := apierrors.SuggestsClientDelay(err)
	receipt := scheduler.Receipt{Error: err.Error(), Wait: time.Duration(seconds) * time.Second}
	switch code := failure.ErrStatus.Code; {
	case wrote.Load():
		// Deferred and Rejected would both say that nothing happened. The next poll
		// shows what is left, and the call for that meets the same error.
		receipt.Status = scheduler.Completed
	case code == http.StatusTooManyRequests, code == http.StatusUnauthorized, code == http.StatusConflict,
		code == http.StatusRequestTimeout, code >= http.StatusInternalServerError:
		receipt.Status = scheduler.Deferred
	default:
		receipt.Status = scheduler.Rejected
	}
	return receipt, nil
}

// mark cordons or uncordons a node, on condition that no one has changed it
// since it was read, so that another's cordon is never taken over or undone.
func (c *Client) mark(ctx context.Context, name string, a scheduler.Action, wrote *atomic.Bool) (err error) {
	const races = 3
	for range races {
		err = c.markOnce(ctx, name, a, wrote)
		if !apierrors.IsConflict(err) {
			break
		}
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *Client) markOnce(ctx context.Context, name string, a scheduler.Action, wrote *atomic.Bool) error {
	object, err := fetch[nodeObject](ctx, c, c.rest.Get().AbsPath(nodesPath, name))
	if err != nil {
		return err
	}
	node := object.convert()
	cordon := a.Verb == drain.VerbCordon
	othersCordon := !cordon && node.CordonedBy != a.Arg
	if node.Cordoned == cordon || othersCordon {
		return nil
	}
	owner := json.RawMessage("null")
	if cordon {
		owner = field.Quote(a.Arg)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%s,"annotations":{"azroll/cordoned-by":%s}},"spec":{"unschedulable":%t}}`,
		field.Quote(object.Metadata.ResourceVersion), owner, cordon)
	_, err = c.do(ctx, c.rest.Patch(types.MergePatchType).AbsPath(nodesPath, name).Body(patch))
	if err == nil {
		wrote.Store(true)
	}
	return err
}

// evictAll takes the pods of one budget in turn, since at once they would only
// race to update its status.
func (c *Client) evictAll(ctx context.Context, a scheduler.Action, wrote *atomic.Bool) error {
	evictions, err := drain.Evictions(a)
	if err != nil {
		return err
	}
	var lines [][]drain.Eviction
	place := map[string]int{}
	for _, e := range evictions {
		key := e.Namespace + "/" + e.Budget
		if _, known := place[key]; !known || e.Budget == "" {
			place[key] = len(lines)
			lines = append(lines, nil)
		}
		lines[place[key]] = append(lines[place[key]], e)
	}
	return c.each(len(lines), func(i int) error {
		for _, e := range lines[i] {
			if err := c.evict(ctx, e); err == nil {
				wrote.Store(true)
			} else if !harmless(err) {
				return fmt.Errorf("evict pod %s/%s: %w", e.Namespace, e.Name, err)
			}
		}
		return nil
	})
}

// evict names the pod's UID, since a StatefulSet gives its replacement the same name.
func (c *Client) evict(ctx context.Context, e drain.Eviction) error {
	body := fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":%s,"namespace":%s},"deleteOptions":{"preconditions":{"uid":%s}}}`,
		field.Quote(e.Name), field.Quote(e.Namespace), field.Quote(e.UID))
	_, err := c.do(ctx, c.post("/api/v1", body).Namespace(e.Namespace).Resource("pods").Name(e.Name).SubResource("eviction"))
	return err
}

// harmless reports whether a refused eviction needs no more than another poll:
// the pod has gone, goes with its namespace, or may not leave yet.
func harmless(err error) bool {
	gone := apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.HasStatusCause(err, "NamespaceTerminating")
	return gone || heldBack(err)
}

// budgetErrors are the messages by which Kubernetes says that a pod's budgets are
// inconsistent. It gives no machine-readable cause for them.
var budgetErrors = []string{"more than one PodDisruptionBudget", "pdb disruptions allowed is negative", "DisruptedPods map too big"}

// heldBack reports whether a budget or a webhook has refused an eviction for now.
// Both answer 429, as the rate limit does, so the status alone does not tell.
func heldBack(err error) bool {
	message := err.Error()
	byWebhook := apierrors.IsTooManyRequests(err) && strings.Contains(message, "admission webhook")
	byBudgetError := slices.ContainsFunc(budgetErrors, func(text string) bool { return strings.Contains(message, text) })
	return apierrors.HasStatusCause(err, "DisruptionBudget") || byWebhook || byBudgetError
}
