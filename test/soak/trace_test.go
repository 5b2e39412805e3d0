package soak

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/state/store"
)

var traces = flag.String("trace", "", "write each seed's calls and history to a file in this folder, to compare two versions of the code")

// writeTrace records all that a seed has asked of Azure, and told its operator.
// Calls of one moment are sorted, since reads are made in parallel.
func (r *run) writeTrace() error {
	if *traces == "" || r.World == nil {
		return nil
	}
	var calls []string
	for _, c := range r.Cloud.Calls() {
		calls = append(calls, fmt.Sprintf("%s %s %s %s: %d", c.Time.Format(time.TimeOnly), c.Method, c.Path, c.Body, c.Status))
	}
	slices.Sort(calls)
	lines := slices.Concat(calls, r.lostStory, r.histories())
	return os.WriteFile(filepath.Join(*traces, fmt.Sprint(r.seed)), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// fixKey gives the store a fingerprint key, which would otherwise be random, and
// with it the digest of each plan that has a secret.
func (r *run) fixKey(key string) error {
	return r.Store.Commit(r.ctx, "engine", store.Write{Row: "key", Value: fmt.Appendf(nil, `{"format":2,"value":%q}`, key)})
}
