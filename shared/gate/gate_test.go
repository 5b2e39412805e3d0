package gate_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/gate"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
)

var (
	noon       = time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)
	firing     = plan.Because(plan.AlertFiring, "the alert rule errors fired")
	unreadable = plan.Because(plan.AlertUnreadable, "the alert rules cannot be read")
)

func TestCheck(t *testing.T) {
	daily := func(hours string) *request.Window {
		if hours == "" {
			return nil
		}
		w, err := request.NewWindow(nil, hours, "UTC")
		if err != nil {
			t.Fatal(err)
		}
		return &w
	}
	window := func(action field.Action, requested, owners string) gate.Window {
		return gate.Window{
			Plan:     &plan.Target{Action: action, OwnerWindow: daily(owners)},
			Strategy: request.Strategy{Window: daily(requested)},
		}
	}
	outside := func(wait time.Duration, message string) gate.Answer {
		return gate.Answer{Status: gate.Wait, Reason: plan.Because(plan.OutsideWindow, "%s", message), RetryAt: noon.Add(wait)}
	}
	open := gate.Answer{}
	soon := noon.Add(30 * time.Second)
	tests := []struct {
		name string
		gate gate.Gate
		want gate.Answer
	}{
		{"no window", window(field.Reimage, "", ""), open},
		{"inside the window", window(field.Reimage, "11:00-13:00", ""), open},
		{"a change that disrupts nothing needs no window", window(field.None, "22:00-06:00", ""), open},
		{"before the request's window", window(field.Reimage, "22:00-06:00", ""), outside(10*time.Hour, "waiting for the window, which opens at 2027-01-04 22:00 UTC")},
		{"before the owner's window", window(field.Reimage, "11:00-15:00", "14:00-16:00"), outside(2*time.Hour, "waiting for the window, which opens at 2027-01-04 14:00 UTC")},
		{"windows that never overlap", window(field.Reimage, "01:00-02:00", "03:00-04:00"), outside(24*time.Hour, "the request's window and the owner's are not open together in the next two weeks")},

		{"quiet alerts", gate.Alerts{}, open},
		{"a firing alert", gate.Alerts{Firing: firing}, gate.Answer{Status: gate.Fail, Reason: firing, RetryAt: soon}},
		{"unreadable alerts", gate.Alerts{Unreadable: unreadable}, gate.Answer{Status: gate.Wait, Reason: unreadable, RetryAt: soon, BlocksSuccess: true}},

		{"nothing to approve", gate.Approval{}, open},
		{"a pending approval", gate.Approval{Pending: true}, gate.Answer{Status: gate.Wait, Reason: plan.Because(plan.NeedsApproval, "the amended strategy waits for an approval")}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := test.gate.Check(noon)
			got.RetryAt = got.RetryAt.UTC()
			if !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestFirst(t *testing.T) {
	gates := []gate.Gate{gate.Alerts{}, gate.Alerts{Unreadable: unreadable}, gate.Approval{Pending: true}, gate.Alerts{Firing: firing}}
	tests := []struct {
		name    string
		matches func(gate.Answer) bool
		want    plan.Code
	}{
		{"closed", gate.Answer.Closed, plan.AlertUnreadable},
		{"needs a person", gate.Answer.NeedsPerson, plan.NeedsApproval},
		{"failed", gate.Answer.Failed, plan.AlertFiring},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got, ok := gate.First(gates, noon, test.matches); !ok || got.Reason.Code != test.want {
				t.Errorf("got %+v, want the code %s", got, test.want)
			}
			if got, ok := gate.First(gates[:1], noon, test.matches); ok {
				t.Errorf("an open gate matched: %+v", got)
			}
		})
	}
}
