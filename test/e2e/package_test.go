package e2e

import (
	"archive/zip"
	"debug/elf"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/azroll/azroll/test/peers"
)

var packaging struct {
	once sync.Once
	err  error
}

// pack makes the package as make package does, but for this machine.
func pack(t testing.TB) (path string) {
	t.Helper()
	path = filepath.Join(peers.Root(t), ".tools", "build", "function-app.zip")
	packaging.once.Do(func() {
		cmd := exec.CommandContext(t.Context(), "go", "run", "./scripts/package", "-o", path, "-os", runtime.GOOS, "-arch", runtime.GOARCH)
		cmd.Dir = peers.Root(t)
		if printed, err := cmd.CombinedOutput(); err != nil {
			packaging.err = fmt.Errorf("%w\n%s", err, printed)
		}
	})
	check(t, packaging.err)
	return path
}

var unpacked struct {
	once   sync.Once
	folder string
	err    error
}

// unpack returns a folder with the package's files. Tests share it, so they must not change it.
func unpack(t testing.TB) (folder string) {
	t.Helper()
	archive, err := zip.OpenReader(pack(t))
	check(t, err)
	defer archive.Close()
	unpacked.once.Do(func() {
		if unpacked.folder, unpacked.err = os.MkdirTemp("", "azroll-package-"); unpacked.err == nil {
			unpacked.err = os.CopyFS(unpacked.folder, archive) // It keeps the right to execute.
		}
	})
	check(t, unpacked.err)
	return unpacked.folder
}

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(unpacked.folder)
}

// offline returns settings with which the app starts, and reaches nothing.
func offline() []string {
	return []string{
		"AZROLL_ARM_ENDPOINT=http://127.0.0.1:1",
		"AZROLL_ARM_TOKEN=e2e",
		"AZROLL_STORAGE=AccountName=a;AccountKey=a2V5;TableEndpoint=http://127.0.0.1:1/a",
		"Bus=http://127.0.0.1:1",
	}
}

func TestPackageHoldsTheAppAndNoMore(t *testing.T) {
	t.Parallel()
	want, err := fs.Glob(os.DirFS(filepath.Join(peers.Root(t), "function-app")), "*/function.json")
	check(t, err)
	want = append([]string{"handler", "host.json"}, want...)

	archive, err := zip.OpenReader(pack(t))
	check(t, err)
	defer archive.Close()
	var got []string
	for _, f := range archive.File {
		got = append(got, f.Name)
	}
	if mode := archive.File[0].Mode(); !slices.Equal(got, want) || mode != 0o755 {
		t.Errorf("the zip holds %v, the first with mode %v; want %v and 0755", got, mode, want)
	}
}

func TestHandlerIsStaticAndStripped(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("this test reads a Linux binary")
	}
	binary, err := elf.Open(filepath.Join(unpack(t), "handler"))
	check(t, err)
	defer binary.Close()
	for _, section := range []string{".interp", ".dynamic", ".symtab", ".debug_info"} {
		if binary.Section(section) != nil {
			t.Errorf("the handler has the section %s", section)
		}
	}
}

// BenchmarkStart measures from the start of the process to its first answer to the host's probe.
func BenchmarkStart(b *testing.B) {
	binary := filepath.Join(unpack(b), "handler")
	var times []time.Duration
	for b.Loop() {
		times = append(times, timeToListen(b, binary))
	}
	slices.Sort(times)
	info, err := os.Stat(pack(b))
	check(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "worst-ms")
	b.ReportMetric(float64(info.Size())/1e6, "zip-MB")
}

func timeToListen(b *testing.B, binary string) time.Duration {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(b, err)
	check(b, free.Close())
	cmd := exec.CommandContext(b.Context(), binary)
	cmd.Env = append(offline(), fmt.Sprint("FUNCTIONS_CUSTOMHANDLER_PORT=", free.Addr().(*net.TCPAddr).Port))
	started := time.Now()
	check(b, cmd.Start())
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	for ; time.Since(started) < 30*time.Second; time.Sleep(time.Millisecond) {
		if resp, err := http.Get("http://" + free.Addr().String()); err == nil {
			resp.Body.Close()
			return time.Since(started)
		}
	}
	b.Fatal("the app did not listen")
	return 0
}
