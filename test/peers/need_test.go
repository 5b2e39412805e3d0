package peers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestInstallsOnceAndRecoversFromAFailure(t *testing.T) {
	tools := t.TempDir()
	var installs atomic.Int32
	errOffline := errors.New("offline")
	program := Program{folder: "tool-1", path: "tool", install: func(dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		if installs.Add(1) == 1 {
			return errOffline
		}
		return os.WriteFile(filepath.Join(dir, "tool"), nil, 0o755)
	}}
	if _, err := program.provide(tools); !errors.Is(err, errOffline) {
		t.Fatalf("got %v, want the installer's error", err)
	}
	var tests sync.WaitGroup
	for range 8 {
		tests.Go(func() {
			if _, err := program.provide(tools); err != nil {
				t.Error(err)
			}
		})
	}
	tests.Wait()
	if installs.Load() != 2 {
		t.Errorf("installed %d times, want one failure and one success", installs.Load())
	}
}

// A verdict records how a test would have been stopped.
type verdict struct {
	testing.TB
	text string
}

func (v *verdict) Skipf(format string, args ...any) { v.text = "skip: " + fmt.Sprintf(format, args...) }
func (v *verdict) Fatalf(format string, args ...any) {
	v.text = "fail: " + fmt.Sprintf(format, args...)
}

func TestAMissingProgramSkipsExceptInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		v := &verdict{TB: t}
		missing(v, "etcd", errors.New("offline"))
		if want += ": this test needs etcd: offline"; v.text != want {
			t.Errorf("CI=%s: got %q, want %q", ci, v.text, want)
		}
	}
}
