// Package alerts asks Azure Monitor whether alert rules have fired.
package alerts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/base/recent"
	"github.com/azroll/azroll/shared/plan"
)

// shareFor is how long one read serves everyone who asks.
const shareFor = 10 * time.Second

// A Monitor reads alerts, and shares each read for some seconds, since all the
// targets of a wave ask about the same rules. Its zero value is ready, and it is
// safe for concurrent use.
type Monitor struct {
	rules    recent.Cache[string, rule]
	listings recent.Cache[string, []alert]
}

// Check adds to a plan whether its alert rules exist, are switched on and are quiet.
func (m *Monitor) Check(ctx context.Context, c *azure.Client, t *plan.Target, now time.Time) error {
	l := reading{Monitor: m, client: c, now: now}
	for _, id := range t.Strategy.Alerts {
		name := "alert rule " + path.Base(id)
		if r, err := l.rule(ctx, id); err == nil {
			t.AllowForAlert(r.delay)
		}
		switch fired, err := l.fired(ctx, id); {
		case errors.Is(err, errMissing), errors.Is(err, errDisabled):
			t.Check(name, plan.Failed, fmt.Sprintf("the %s would never fire, since %v", name, err))
		case azure.Throttle(err) != nil:
			return err
		case err != nil:
			t.Check(name, plan.Unchecked, "it cannot be read, which holds the rollout: "+err.Error())
		case fired:
			t.Check(name, plan.Unchecked, "it is firing, so the rollout waits until it stops")
		default:
			t.Check(name, plan.Passed, "")
		}
	}
	return nil
}

// Fired names the rules that are firing now or, unless since is zero, have fired
// after it. A rule that is missing or disabled is an error, since it would only
// seem quiet. One rule's error does not hide that another has fired.
func (m *Monitor) Fired(ctx context.Context, c *azure.Client, rules []string, since, now time.Time) (names []string, err error) {
	l := reading{Monitor: m, client: c, since: since, now: now}
	for _, id := range rules {
		switch fired, ruleErr := l.fired(ctx, id); {
		case fired:
			names = append(names, path.Base(id))
		case azure.Throttle(ruleErr) != nil:
			return names, ruleErr
		case ruleErr != nil && err == nil:
			err = fmt.Errorf("%s: %w", path.Base(id), ruleErr)
		}
	}
	return names, err
}

// An alert is one firing of a rule. Whether a person has closed it is left out,
// since that says nothing of its condition.
type alert struct {
	Rule      string    `json:"alertRule"`
	Condition string    `json:"monitorCondition"`
	Started   time.Time `json:"startDateTime"`
}

// A reading is one pass over some alert rules.
type reading struct {
	*Monitor
	client     *azure.Client
	since, now time.Time
}

func (l *reading) rule(ctx context.Context, id string) (rule, error) {
	return l.rules.Get(id, l.now, shareFor, func() (rule, error) { return readRule(ctx, l.client, id) })
}

func (l *reading) fired(ctx context.Context, id string) (bool, error) {
	r, err := l.rule(ctx, id)
	if err != nil {
		return false, err
	}
	from := l.since
	if lately := l.now.Add(-r.repeatsWithin); r.stateless && (from.IsZero() || lately.Before(from)) {
		from = lately
	}
	counts := func(a alert) bool {
		// Some services give the rule's name where others give its ID.
		own := strings.EqualFold(a.Rule, id) || strings.EqualFold(a.Rule, path.Base(id))
		return own && (!from.IsZero() && a.Started.After(from) || !r.stateless && !strings.EqualFold(a.Condition, "Resolved"))
	}
	// Azure does not say how its filter matches a rule, and a miss would pass for
	// quiet. So recent alerts are matched here, and only older ones left to it.
	queries := []url.Values{{"timeRange": {timeRange(l.now.Sub(cmp.Or(from, l.now)))}}}
	if !r.stateless {
		queries = append(queries, url.Values{"timeRange": {"30d"}, "monitorCondition": {"Fired"}, "alertRule": {r.id}})
	}
	for _, subscription := range r.subscriptions {
		for _, query := range queries {
			found, listErr := l.listings.Get(subscription+"?"+query.Encode(), l.now, shareFor, func() ([]alert, error) { return l.list(ctx, subscription, query) })
			if slices.ContainsFunc(found, counts) {
				return true, nil
			}
			err = cmp.Or(err, listErr)
		}
	}
	return false, err
}

// timeRange returns the shortest of Azure's ranges that covers a span.
func timeRange(span time.Duration) string {
	switch {
	case span < time.Hour:
		return "1h"
	case span < day:
		return "1d"
	case span < 7*day:
		return "7d"
	}
	return "30d"
}

func (l *reading) list(ctx context.Context, subscription string, query url.Values) ([]alert, error) {
	query = maps.Clone(query)
	query.Set("api-version", "2019-03-01")
	query.Set("pageCount", "250")
	list, err := l.client.All(ctx, func(ctx context.Context) (azure.Reply, error) {
		return l.client.Query(ctx, "/subscriptions/"+subscription+"/providers/Microsoft.AlertsManagement/alerts", query)
	})
	if err != nil {
		return nil, err
	}
	found := make([]alert, len(list.Items))
	for i, item := range list.Items {
		if err := json.Unmarshal([]byte(item.Get("properties.essentials").Raw), &found[i]); err != nil {
			return nil, fmt.Errorf("read an alert: %w", err)
		}
	}
	return found, nil
}
