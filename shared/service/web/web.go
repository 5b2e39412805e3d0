// Package web shows rollouts in a browser and lets people steer them.
//
// Every page is whole HTML that works without JavaScript, and carries its own
// style and script, so nothing else is ever loaded.
package web

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/auth"
)

// Options say where the pages are served and to whom.
type Options struct {
	// Prefix is the path that the pages are under, such as "/ui". The handler
	// expects it on requests, so do not strip it.
	Prefix string
	// Caller says who sent a request and with which roles. Nil means the one whom
	// [auth.Gate.Require] verified. A caller with no role sees nothing.
	Caller func(*http.Request) auth.Caller
}

type site struct {
	service service.Service
	Options
}

// Handler serves the pages of a service.
func Handler(s service.Service, o Options) http.Handler {
	o.Prefix = strings.TrimSuffix(o.Prefix, "/")
	if o.Caller == nil {
		o.Caller = func(r *http.Request) auth.Caller { return auth.CallerOf(r.Context()) }
	}
	st := &site{s, o}
	mux := http.NewServeMux()
	if o.Prefix != "" {
		// A host that trims the final slash would be redirected for ever.
		mux.Handle("GET "+o.Prefix, st.serve(st.list))
	}
	mux.Handle("GET "+o.Prefix+"/{$}", st.serve(st.list))
	mux.Handle("GET "+o.Prefix+"/drift", st.serve(st.drift))
	mux.Handle("GET "+o.Prefix+"/rollouts/{name}", st.serve(st.rollout))
	mux.Handle("GET "+o.Prefix+"/rollouts/{name}/{verb}", st.serve(st.confirm))
	mux.Handle("POST "+o.Prefix+"/rollouts/{name}/{verb}", st.serve(st.steer))
	mux.Handle("/", st.serve(func(http.ResponseWriter, *http.Request) error { return errNoPage }))

	guard := http.NewCrossOriginProtection()
	guard.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Deny(w, r, &auth.Denial{Code: auth.CrossSite, Message: "a browser may not send this form from another site"})
	}))
	return guard.Handler(mux)
}

// Report writes a rehearsal's rollout as one file that needs no server.
func Report(w io.Writer, r service.Rollout, history []scheduler.Event) error {
	return templates.ExecuteTemplate(w, "rollout", page{
		Title: r.Name + " (rehearsal)", Rehearsal: true, Body: viewRollout(r, history, extent{everything: true}),
	})
}

// Deny answers with a page that says why a caller is turned away. It suits
// [auth.Gate.Require].
func Deny(w http.ResponseWriter, _ *http.Request, err error) { fail(w, page{}, err) }

var errNoPage = errors.New("there is no page at this address")

func (s *site) serve(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.Caller(r).Need("this page", auth.Roles()...); err != nil {
			Deny(w, r, err)
		} else if err := handle(w, r); err != nil {
			fail(w, s.page(r, "", nil), err)
		}
	})
}

func (s *site) page(r *http.Request, title string, body any) page {
	return page{Title: title, Home: s.Prefix + "/", Caller: s.Caller(r).Name, Body: body}
}

func (s *site) address(name string) string { return s.Prefix + "/rollouts/" + url.PathEscape(name) }

func fail(w http.ResponseWriter, p page, err error) {
	status := statusOf(err)
	p.Title, p.Body = http.StatusText(status), err.Error()
	render(w, status, "error", p)
}

func statusOf(err error) int {
	if denial, ok := errors.AsType[*auth.Denial](err); ok {
		return denial.Status()
	}
	switch {
	case errors.Is(err, service.ErrNotFound), errors.Is(err, errNoPage):
		return http.StatusNotFound
	case errors.As(err, new(*plan.Reason)):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
