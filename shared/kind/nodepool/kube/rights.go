package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/azroll/azroll/shared/plan"
)

// writes are the rights that a successful [Client.Read] does not prove.
var writes = []struct{ words, attributes string }{
	{"get nodes", `{"verb":"get","resource":"nodes"}`},
	{"patch nodes", `{"verb":"patch","resource":"nodes"}`},
	{"create pods/eviction", `{"verb":"create","resource":"pods","subresource":"eviction"}`},
}

type reviewObject struct {
	Status struct {
		Allowed bool `json:"allowed"`
	} `json:"status"`
}

// CheckRights adds to a plan whether the caller may cordon nodes and evict pods.
func (c *Client) CheckRights(ctx context.Context, t *plan.Target) error {
	const check = "Kubernetes permissions"
	var missing []string
	for _, right := range writes {
		body := fmt.Sprintf(`{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview","spec":{"resourceAttributes":%s}}`, right.attributes)
		review, err := fetch[reviewObject](ctx, c, c.post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", body))
		switch {
		case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
			t.Check(check, plan.Unchecked, "Kubernetes would not review the caller's permissions")
			return nil
		case err != nil:
			return err
		case !review.Status.Allowed:
			missing = append(missing, right.words)
		}
	}
	if len(missing) > 0 {
		t.Check(check, plan.Failed, fmt.Sprintf("the caller may not %s in cluster %s", plan.List(missing), c.name))
	} else {
		t.Check(check, plan.Passed, "")
	}
	return nil
}
