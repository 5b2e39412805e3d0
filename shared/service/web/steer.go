package web

import (
	"errors"
	"net/http"
	"slices"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

// An order is a button that steers a rollout.
type order struct {
	Verb  scheduler.Verb
	Label string
	// Tone is the button's class.
	Tone string
	// Warning, if set, is shown on a page of its own before the order is sent.
	Warning string

	role string
	// suits says whether to offer the order. The service has the last word.
	suits func(service.Rollout) bool
}

var orders = []order{{
	Verb: scheduler.Approve, Label: "Approve", Tone: "primary", role: auth.Approver,
	Warning: "This releases the plan below. If the plan changes, the approval lapses.",
	suits:   func(r service.Rollout) bool { return r.Gate != nil },
}, {
	Verb: scheduler.Resume, Label: "Resume", Tone: "primary", role: auth.Operator,
	suits: func(r service.Rollout) bool {
		// The service also suggests it for a rollout that no process is running.
		return r.State == scheduler.Paused || slices.ContainsFunc(r.Next, func(s service.Suggestion) bool {
			return s.Command == "azroll resume "+r.Name
		})
	},
}, {
	Verb: scheduler.Pause, Label: "Pause", role: auth.Operator,
	suits: func(r service.Rollout) bool { return !r.State.Ended() && r.State != scheduler.Paused },
}, {
	Verb: scheduler.Retry, Label: "Retry", role: auth.Operator,
	Warning: "This plans the same request again and rolls whatever is left to do.",
	suits: func(r service.Rollout) bool {
		return r.State.Ended() && r.State != scheduler.Succeeded && len(r.Targets) > 0
	},
}, {
	Verb: scheduler.Rollback, Label: "Roll back", Tone: "danger", role: auth.Operator,
	Warning: "This returns every target that the rollout has changed to its previous values, last wave first. " +
		"Machines are disrupted again, within the budget but without waiting for a window.",
	suits: func(r service.Rollout) bool {
		return !slices.Contains([]scheduler.State{scheduler.Refused, scheduler.RollingBack, scheduler.RolledBack}, r.State)
	},
}, {
	Verb: scheduler.Cancel, Label: "Cancel", Tone: "danger", role: auth.Operator,
	Warning: "This ends the rollout where it stands. Machines that have changed keep the new values.",
	suits:   func(r service.Rollout) bool { return !r.State.Ended() },
}}

func offered(r service.Rollout, c auth.Caller) []order {
	return slices.DeleteFunc(slices.Clone(orders), func(o order) bool {
		return !o.suits(r) || !slices.Contains(c.Roles, o.role)
	})
}

// order returns the order that a request's path names, if its caller may give it.
func (s *site) order(r *http.Request) (order, error) {
	i := slices.IndexFunc(orders, func(o order) bool { return string(o.Verb) == r.PathValue("verb") })
	if i < 0 {
		return order{}, errNoPage
	}
	return orders[i], s.Caller(r).Need(string(orders[i].Verb), orders[i].role)
}

// A question asks for an order to be confirmed. Its page never refreshes, so
// the digest that it sends is that of the plan which was read.
type question struct {
	service.Rollout
	Order   order
	Address string
	Plans   []*planGroup
}

func (s *site) confirm(w http.ResponseWriter, r *http.Request) error {
	o, err := s.order(r)
	if err != nil {
		return err
	}
	status, err := s.service.Status(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	if !o.suits(status) {
		return s.showRollout(w, r, plan.Because(plan.WrongState, "there is nothing to %s: %s is %s", o.Verb, status.Name, words(status.State)))
	}
	q := question{Rollout: status, Order: o, Address: s.address(status.Name)}
	if o.Verb == scheduler.Approve {
		q.Plans = groupPlans(inWave(status.Targets, status.Gate.Wave))
	}
	render(w, http.StatusOK, "confirm", s.page(r, o.Label+" "+status.Name+"?", q))
	return nil
}

func (s *site) steer(w http.ResponseWriter, r *http.Request) error {
	o, err := s.order(r)
	if err != nil {
		return err
	}
	r.Body = http.MaxBytesReader(w, r.Body, 4<<10)
	steering := service.Steering{Verb: o.Verb, By: signature(s.Caller(r))}
	if o.Verb == scheduler.Approve {
		steering.Digest = r.PostFormValue("digest")
	}
	_, err = s.service.Steer(r.Context(), r.PathValue("name"), steering)
	if refusal, ok := errors.AsType[*plan.Reason](err); ok {
		return s.showRollout(w, r, refusal)
	}
	if err == nil {
		http.Redirect(w, r, s.address(r.PathValue("name")), http.StatusSeeOther)
	}
	return err
}

// signature is how history names a caller. A local user has no object ID.
func signature(c auth.Caller) string {
	if c.ID == "" {
		return c.Name
	}
	return c.String()
}
