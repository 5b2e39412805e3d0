package e2e

import (
	"context"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

// A point is a place in the app's work.
type point string

const (
	beforeWrite  point = "before Azure takes a write"
	afterWrite   point = "before Azure answers a write that it took"
	beforeCommit point = "before the table takes a commit"
	afterCommit  point = "before the table answers a commit that it took"
	// anywhere is wherever the app happens to be.
	anywhere point = "anywhere"
)

// A tap stands between the app and the servers that it writes to.
type tap struct{ set atomic.Pointer[trap] }

type trap struct {
	at     point
	spring func()
}

// once calls spring while the next call to reach the point waits there, and
// then drops that call.
func (p *tap) once(at point, spring func()) { p.set.Store(&trap{at, spring}) }

func (p *tap) azure(simulated http.Handler) http.Handler {
	return p.around(simulated, beforeWrite, afterWrite)
}

// table takes the connection string of an account, and returns one that leads
// there through the tap.
func (p *tap) table(t *testing.T, account string) string {
	endpoint, err := url.Parse(regexp.MustCompile(`http://[^/]+`).FindString(account))
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(endpoint)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // A killed client leaves calls half made.
	server := httptest.NewServer(p.around(proxy, beforeCommit, afterCommit))
	t.Cleanup(server.Close)
	return strings.Replace(account, endpoint.String(), server.URL, 1)
}

func (p *tap) around(server http.Handler, before, after point) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Only a trap that was set first can catch a call, whose caller is thus alive.
		set := p.set.Load()
		pass := func(at point) {
			if set != nil && set.at == at && isWrite(r) && p.set.CompareAndSwap(set, nil) {
				set.spring()
				panic(http.ErrAbortHandler)
			}
		}
		pass(before)
		answer := httptest.NewRecorder()
		// A server finishes what it was asked, even for a client that has died.
		server.ServeHTTP(answer, r.WithContext(context.WithoutCancel(r.Context())))
		pass(after)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

// readByPOST matches the paths of the reads that are not GETs.
var readByPOST = regexp.MustCompile(`(?i)/(listClusterUserCredential|selfsubject\w+reviews|Microsoft.ResourceGraph/resources)$`)

func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !readByPOST.MatchString(r.URL.Path) && !r.URL.Query().Has("dryRun")
}
