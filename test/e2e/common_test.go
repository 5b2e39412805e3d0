package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
)

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parseRequest(t *testing.T, format string, args ...any) request.Request {
	t.Helper()
	r, err := request.Parser{Tables: kinds.Tables}.Parse(fmt.Appendf(nil, format, args...))
	check(t, err)
	return r
}
