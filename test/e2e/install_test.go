package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/azroll/azroll/test/peers"
)

// TestInstalledFromAClone installs what is committed, not the working tree.
func TestInstalledFromAClone(t *testing.T) {
	root := peers.Root(t)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skip("this copy of the source is not a git checkout")
	}
	clone, bin := filepath.Join(t.TempDir(), "azroll"), t.TempDir()
	outputOf(t, exec.Command("git", "clone", "--quiet", "--depth=1", "file://"+filepath.ToSlash(root), clone))
	install := exec.Command("go", "install", "./cmd/azroll")
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin, "GOPROXY=off", "GOWORK=off")
	outputOf(t, install)
	check(t, os.RemoveAll(clone))
	rollsInItsSandbox(t, filepath.Join(bin, "azroll"))
}

func TestBinaryCopiedElsewhere(t *testing.T) {
	program, err := os.ReadFile(peers.Build(t, "./cmd/azroll"))
	check(t, err)
	copied := filepath.Join(t.TempDir(), "azroll")
	check(t, os.WriteFile(copied, program, 0o700))
	rollsInItsSandbox(t, copied)
}

// rollsInItsSandbox gives a binary an empty folder and no environment, and runs
// the command that its sandbox suggests.
func rollsInItsSandbox(t *testing.T, binary string) {
	home := t.TempDir()
	alone := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + home}
		return cmd
	}
	server := alone(binary, "sandbox", "--speed=200", "--output=json")
	server.Stderr = t.Output()
	out, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // The test's context has killed it.
	var serving struct{ Try string }
	check(t, json.NewDecoder(out).Decode(&serving))

	var result struct {
		State   string
		Targets []struct{ Finished int }
	}
	check(t, json.Unmarshal(outputOf(t, alone("sh", "-c", serving.Try+" --output=json")), &result))
	if result.State != "succeeded" || len(result.Targets) != 1 || result.Targets[0].Finished != 30 {
		t.Errorf("the result is %+v, want all 30 machines rolled", result)
	}
}

func outputOf(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return out
}
