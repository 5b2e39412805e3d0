package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/base/shell"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/service"
)

// probes returns the requests whose plans show the rights and tags on a target,
// so that the doctor cannot disagree with a rollout. A bare ID gets a change
// that every kind of target takes, and then none, for an owner who allows none.
func (a *app) probes(ctx context.Context, arg string) ([]request.Request, error) {
	if !strings.HasPrefix(strings.ToLower(arg), "/subscriptions/") {
		r, err := a.loadRequest(ctx, arg)
		return []request.Request{r}, err
	}
	id, err := resource.Parse(arg)
	if err != nil {
		return nil, err
	}
	target, _ := json.Marshal(id.String()) // Strings always encode.
	var probes []request.Request
	for _, set := range []string{`, "set": {"tags": {"checked-by": "azroll doctor"}}`, ""} {
		r, err := parseRequest(arg, fmt.Appendf(nil, `{"name": "doctor", "target": %s%s}`, target, set), nil)
		if err != nil {
			return nil, err
		}
		probes = append(probes, r)
	}
	return probes, nil
}

func (d *doctor) checkTarget(ctx context.Context, engine service.Service, probes []request.Request) {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	var p plan.Plan
	for _, r := range probes {
		var err error
		if p, err = engine.Plan(ctx, r); err != nil {
			d.fail("target", err, "remove that cause, and run the doctor again")
			return
		}
		if refusal := p.Refusal(); refusal == nil || refusal.Code != plan.OwnerLimit {
			break
		}
	}
	for _, t := range p.Targets {
		d.judge(t)
	}
}

// judge turns a target's plan into checks.
func (d *doctor) judge(t plan.Target) {
	grant := "ask the target's owner for a role that has those actions, such as Contributor"
	if d.settings.Controller != "" {
		grant = "assign the controller's role to its managed identity on the resource group " + t.ID.Group
	}
	switch refusal := t.Refusal; {
	case refusal == nil, refusal.Code == plan.PreflightFailed:
		d.pass("target", "%s can be planned", t.ID.Short())
		d.pass("tags", "the owner's tags allow a rollout")
	case refusal.Code == plan.TargetNotFound:
		d.fail("target", refusal, "check the resource ID; `az resource list --query [].id` prints them")
	case refusal.Code == plan.NotAuthorized:
		d.fail("target", refusal, grant)
	case refusal.Code == plan.NotOptedIn: // `az tag` reaches a cluster, but not its pools.
		d.fail("tags", refusal, "its owner can opt in with `az tag update --operation merge --tags azroll=manage --resource-id "+shell.Quote(t.ID.RootPath())+"`")
	case refusal.Code == plan.OwnerLimit:
		d.fail("tags", refusal, "keep the request within the tag, or ask the target's owner to change it")
	default:
		d.fail("target", refusal, "a rollout would be refused for this, so put it right first")
	}
	for _, c := range t.Checks {
		var fix string
		switch {
		case c.Outcome != plan.Failed:
		case strings.HasSuffix(c.Name, "permissions"):
			fix = grant
		default:
			fix = "put that right in Azure, or change the request"
		}
		d.add(c.Name, c.Outcome, c.Detail, fix)
	}
	if t.Refusal != nil && t.Refusal.Code == plan.PreflightFailed && !slices.ContainsFunc(t.Checks, func(c plan.Check) bool { return c.Outcome == plan.Failed }) {
		d.fail("plan", t.Refusal, "put that right in Azure, or change the request")
	}
}
