package scenario

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	driver "modernc.org/sqlite"

	"github.com/azroll/azroll/infra/sandbox/cloud"
	"github.com/azroll/azroll/infra/sandbox/rehearsal"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/state/store/sqlite"
)

// smallDisk is the name of a state folder in which the database cannot grow.
const smallDisk = "disk-that-is-full"

func init() {
	driver.RegisterConnectionHook(func(conn driver.ExecQuerierContext, address string) error {
		if !strings.Contains(address, smallDisk) {
			return nil
		}
		// SQLite raises the limit to the size that the file has.
		_, err := conn.ExecContext(context.Background(), "PRAGMA max_page_count = 1", nil)
		return err
	})
}

// keepIn moves a world to the SQLite store in dir.
func keepIn(t *testing.T, w *rehearsal.World, dir string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	w.Store = s
	must(t, w.Restart())
	w.Observer = w.Service
	return s
}

func TestSQLiteRunsOutOfRoom(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, webFleet(1, usualAzure), 1), t.Context()
	roomy, full := filepath.Join(t.TempDir(), "state"), filepath.Join(t.TempDir(), smallDisk)
	s := keepIn(t, w, roomy)
	_, err := w.Service.Submit(ctx, service.Submission{Request: change(t, webID, toVersion(newVersion))})
	must(t, errors.Join(err, s.Close(), os.Rename(roomy, full)))

	s = keepIn(t, w, full)
	_, err = w.RunToRest(ctx, "change")
	if err == nil || !strings.Contains(err.Error(), "azroll.db cannot grow, because the disk is full") {
		t.Fatalf("got the error %v", err)
	}
	if slices.ContainsFunc(w.Cloud.Calls(), changesAzure) {
		t.Error("Azure was written to, though no intent could be saved")
	}

	must(t, errors.Join(s.Close(), os.Rename(full, roomy)))
	keepIn(t, w, roomy)
	w.DeadLetters = nil
	must(t, errorOf(w.RunToRest(ctx, "change")))
	must(t, outcome{"state=succeeded", "max_down=1", "healthy=true wipes=1 image_version=" + newVersion}.check(t, w))
}

// TestDiskFillsAtEachCommit fails every commit from the nth on, for two minutes.
func TestDiskFillsAtEachCommit(t *testing.T) {
	t.Parallel()
	errFull := errors.New("the disk is full")
	play := func(n int) (filled bool) {
		fleet := webFleet(1, usualAzure)
		fleet.Scenario.Boot = cloud.Boot{Min: 5 * time.Second, Max: 5 * time.Second}
		w, ctx := newWorld(t, fleet, 1), t.Context()
		commits := 0
		w.Hook = func(c rehearsal.Call, do func() error) error {
			if c.Kind == rehearsal.StoreCommit {
				if commits++; commits >= n {
					filled = true
					return errFull
				}
			} else if filled && writesToAzure(c) {
				t.Errorf("%s was sent after commit %d failed", c.Name, n)
			}
			return do()
		}
		submission := service.Submission{Request: change(t, webID, "custom_data: bmV3", "strategy: {min_healthy_time: 5s}")}
		_, err := w.Service.Submit(ctx, submission)
		if err == nil {
			err = w.RunUntil(ctx, func() (bool, error) {
				view, err := w.Observer.Status(ctx, "change")
				return filled || view.AtRest, err
			})
		}
		errs := []error{err, w.RunFor(ctx, 2*time.Minute)}
		for _, dead := range w.DeadLetters {
			errs = append(errs, dead.Err)
		}
		for _, err := range errs {
			if err != nil && (!errors.Is(err, errFull) || !strings.Contains(err.Error(), "save state")) {
				t.Errorf("commit %d gave the error %v", n, err)
			}
		}
		if filled && err == nil && w.Counts().Failures == 0 {
			t.Errorf("nobody was told that commit %d failed", n)
		}

		w.Hook, w.DeadLetters = nil, nil // Room is made, and the same command run again.
		must(t, errorOf(w.Service.Submit(ctx, submission)))
		must(t, errorOf(w.RunToRest(ctx, "change")))
		// No read shows custom data, so a reimage whose receipt was lost may be repeated.
		want := outcome{"state=succeeded", "max_down=1 wipes<=2", "healthy=true custom_data=new"}
		if err := want.check(t, w); err != nil {
			t.Fatalf("after commit %d failed: %v", n, err)
		}
		return filled
	}
	n := 1
	for play(n) {
		n++
	}
	t.Logf("the disk filled at each of %d commits", n-1)
}
