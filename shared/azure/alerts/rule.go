package alerts

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/azure"
)

const day = 24 * time.Hour

// ingestion is how long Azure Monitor may take to get a measurement and act on it.
const ingestion = 5 * time.Minute

// versions holds the API version of each type of rule.
var versions = map[string]string{"metricalerts": "2018-03-01", "scheduledqueryrules": "2021-08-01"}

var (
	errMissing  = errors.New("it was not found")
	errDisabled = errors.New("it is disabled")
)

// A rule is what must be known of one in order to read its alerts.
type rule struct {
	id string
	// subscriptions may hold its alerts, which Azure files under what they are about.
	subscriptions []string
	// A stateless rule resolves no alert. While its condition holds, it raises
	// another within repeatsWithin.
	stateless     bool
	repeatsWithin time.Duration
	// delay is how long a condition may hold before the rule fires.
	delay time.Duration
}

func readRule(ctx context.Context, c *azure.Client, id string) (rule, error) {
	reply, err := c.Get(ctx, id, versions[strings.ToLower(path.Base(path.Dir(id)))])
	if azure.Is(err, http.StatusNotFound) {
		return rule{}, errMissing
	} else if err != nil {
		return rule{}, err
	}
	doc := gjson.ParseBytes(reply.Body)
	if !doc.Get("properties.enabled").Bool() {
		return rule{}, errDisabled
	}
	r := rule{
		id:            cmp.Or(doc.Get("id").Str, id),
		subscriptions: []string{subscriptionOf(id)},
		stateless:     doc.Get("properties.autoMitigate").Type == gjson.False,
		// Azure may skip an evaluation, and takes some minutes over the rest. A rule
		// whose actions are muted may raise nothing until they no longer are.
		repeatsWithin: 2*cmp.Or(duration(doc.Get("properties.evaluationFrequency").Str), day) + 5*time.Minute +
			duration(doc.Get("properties.muteActionsDuration").Str),
		delay: duration(doc.Get("properties.windowSize").Str) + duration(doc.Get("properties.evaluationFrequency").Str) + ingestion,
	}
	for _, scope := range doc.Get("properties.scopes").Array() {
		if s := subscriptionOf(scope.Str); s != "" && !slices.Contains(r.subscriptions, s) {
			r.subscriptions = append(r.subscriptions, s)
		}
	}
	return r, nil
}

func subscriptionOf(id string) string {
	subscription, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(id), "/subscriptions/"), "/")
	return subscription
}

// duration reads an ISO 8601 duration such as PT5M or P2D, or else returns zero.
func duration(iso string) time.Duration {
	date, clock, _ := strings.Cut(strings.ToLower(iso), "t")
	days, _ := strconv.Atoi(strings.Trim(date, "pd")) // Either part may be missing.
	rest, _ := time.ParseDuration(clock)
	return time.Duration(days)*day + rest
}
