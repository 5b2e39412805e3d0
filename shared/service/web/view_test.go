package web_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/service/web"
)

// fixed is a service whose answers never change.
type fixed struct {
	service.Service
	Summaries []service.Summary
	Rollout   service.Rollout
	Events    []scheduler.Event
	Drifts    []service.Drift
	steerErr  error
}

func (f fixed) List(context.Context) ([]service.Summary, error)            { return f.Summaries, nil }
func (f fixed) Status(context.Context, string) (service.Rollout, error)    { return f.Rollout, nil }
func (f fixed) History(context.Context, string) ([]scheduler.Event, error) { return f.Events, nil }
func (f fixed) Drift(context.Context, []request.Request) ([]service.Drift, error) {
	return f.Drifts, nil
}

func (f fixed) Steer(context.Context, string, service.Steering) (service.Rollout, error) {
	return f.Rollout, f.steerErr
}

// fill puts the text in every string that v can hold, so that new fields are covered too.
func fill(v reflect.Value, text string) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1e9, 0)))
	case kind == reflect.String:
		v.SetString(text)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text)
	case kind == reflect.Struct:
		for n := range v.NumField() {
			fill(v.Field(n), text)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const text = `"'><em title=x>R&D</em>`
	var f fixed
	fill(reflect.ValueOf(&f).Elem(), text)
	p := f.Rollout.Targets[0].Plan
	p.Strategy.Window, p.OwnerWindow = nil, nil
	refusing, failing := f, f
	refusing.steerErr, failing.steerErr = &plan.Reason{Message: text}, errors.New(text)

	h, escaped := as(f, auth.Roles()...), html.EscapeString(text)
	var report strings.Builder
	check(t, web.Report(&report, f.Rollout, f.Events))
	for n, page := range []string{
		report.String(),
		want(t, h, get("/ui/?q="+url.QueryEscape(text)), 200, `id="rollout-`+escaped),
		want(t, h, get("/ui/drift"), 200, escaped),
		want(t, h, get(january+"?target="+url.QueryEscape(text)), 200, escaped, "<rect"),
		want(t, h, get(january+"/approve"), 200, `value="`+escaped),
		want(t, as(refusing, auth.Operator), post(january+"/pause", ""), 409, `id="refusal"`),
		want(t, as(failing, auth.Operator), post(january+"/pause", ""), 500, escaped),
	} {
		if strings.Contains(page, "<em") || strings.Contains(page, `"'`) {
			t.Errorf("page %d holds the text as markup", n)
		}
	}
}

func TestTheListPutsPeopleFirstAndPages(t *testing.T) {
	var f fixed
	for n := range 120 {
		f.Summaries = append(f.Summaries, service.Summary{Name: fmt.Sprint("r", n), State: scheduler.Succeeded})
	}
	f.Summaries[118].State = scheduler.Running
	f.Summaries[119].State, f.Summaries[119].NeedsPerson = scheduler.Paused, true
	h := as(f, auth.Reader)
	for query, rows := range map[string]struct {
		first string
		count int
	}{"": {"r119", 50}, "page=2": {"r48", 50}, "page=99": {"r98", 20}, "page=x": {"r119", 50}, "q=RUNNING": {"r118", 1}} {
		got := strings.Split(want(t, h, get("/ui/?"+query), 200), `id="rollout-`)[1:]
		if len(got) != rows.count || !strings.HasPrefix(got[0], rows.first+`"`) {
			t.Errorf("?%s has %d rows from %.5s, want %v", query, len(got), got[0], rows)
		}
	}
}

func TestALargeFleetIsCappedButAllWithinReach(t *testing.T) {
	f := fixed{Events: make([]scheduler.Event, 130)}
	for n := range 30 {
		id := resource.ID{Subscription: "s", Group: "prod", Type: resource.ScaleSet, Name: fmt.Sprint("set", n)}
		f.Rollout.Targets = append(f.Rollout.Targets, service.Target{ID: id, State: scheduler.Queued, Machines: make([]service.Machine, 100)})
	}
	f.Rollout.Targets[29].State = scheduler.Paused
	h := as(f, auth.Reader)
	page := want(t, h, get(january), 200, `id="target-30" class="target paused" open`, "show 30 earlier")
	if n := strings.Count(page, `class="cell `); n != 1500 {
		t.Errorf("%d machines are drawn", n)
	}
	_, link, _ := strings.Cut(page, `href="?`)
	link, _, _ = strings.Cut(link, "#")
	want(t, h, get(january+"?history=all&"+link), 200, `id="target-15" class="target queued" open`, `id="event-0"`)
}

func TestAnUncheckedTargetIsNeitherDriftedNorInLine(t *testing.T) {
	findings, now := []plan.Finding{{Kind: plan.Unreadable}}, time.Unix(1e9, 0)
	f := fixed{Drifts: []service.Drift{{Findings: findings}, {Findings: findings, Checked: now}, {Checked: now}}}
	want(t, as(f, auth.Reader), get("/ui/drift"), 200, "1 target with findings, 1 as last applied, 1 not checked yet")
}
