// Package peers gives tests the real programs that azroll talks to. It installs
// them into the checkout's .tools folder on first use, and runs them on
// loopback for the length of a test. It needs Linux or macOS.
package peers

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// The root is found at start-up, before any test can change directory.
var root, errRoot = findRoot()

func findRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for !exists(filepath.Join(dir, "go.mod")) {
		if filepath.Dir(dir) == dir {
			return "", errors.New("the test is not running inside the checkout")
		}
		dir = filepath.Dir(dir)
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Root returns the checkout's top folder.
func Root(t testing.TB) string {
	t.Helper()
	if errRoot != nil {
		t.Fatal(errRoot)
	}
	return root
}

// Shared returns the path of outside data, such as "azure/recordings", in the
// folder named shared beside the checkout. It skips the test if that is absent.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", filepath.FromSlash(name))
	if !exists(path) {
		t.Skipf("this test reads data that is not part of the repository, and %s is absent", path)
	}
	return path
}

// Build builds one of this module's commands, such as "./function-app", and
// returns the path of the binary. Tests share it, so they must not change it.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	binary := filepath.Join(Root(t), ".tools", "build", pkg, filepath.Base(pkg))
	err := locked(binary, func() error {
		return run(root, "go", "build", "-buildvcs=false", "-o", binary, pkg)
	})
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// locked calls do while no other goroutine or process is working on path.
// The lock ends with its process, so a killed test leaves none behind.
func locked(path string, do func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	return do()
}

// run runs a command in dir, and puts its output in the error if it fails.
func run(dir, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
