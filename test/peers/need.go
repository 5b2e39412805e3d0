package peers

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A Program is a file or folder in a package that [Need] can install.
type Program struct {
	name string
	// folder is the package's place in .tools. It changes with the version.
	folder string
	// path is the program's place in that folder.
	path    string
	install func(dir string) error
}

// The programs that tests may need.
var (
	Etcd                  = Conda("etcd", "3", "bin/etcd")
	KubeAPIServer         = kubernetes("kube-apiserver")
	KubeControllerManager = kubernetes("kube-controller-manager")
	KubeScheduler         = kubernetes("kube-scheduler")
	OpenTofu              = Conda("opentofu", "1.11", "bin/tofu")
	// AzureRMPlugins is the folder to give to tofu init -plugin-dir.
	AzureRMPlugins = Conda("terraform-provider-azurerm", "4.74", "plugins")
	// Bicep needs .NET from its own package, so run it through micromamba run.
	Bicep      = Conda("bicep", "0.29", "bin/bicep")
	ShellCheck = Conda("shellcheck", "0", "bin/shellcheck")
	// NodeModules holds the npm packages in node/package.json.
	NodeModules = Program{
		name:    "the npm packages azurite and rhea",
		folder:  fmt.Sprintf("npm-%.4x", sha256.Sum256(packageJSON)),
		path:    "node_modules",
		install: installNodeModules,
	}
)

//go:embed node/package.json
var packageJSON []byte

func kubernetes(command string) Program { return Conda("kubernetes-server", "1.34", "bin/"+command) }

// Conda names the file at path in a conda-forge package. The version may be
// the first part of one.
func Conda(pkg, version, path string) Program {
	return Program{
		name:   fmt.Sprintf("%s %s from conda-forge", pkg, version),
		folder: pkg + "-" + version,
		path:   path,
		install: func(dir string) error {
			return run(filepath.Dir(dir), "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
				"--override-channels", "--channel", "conda-forge", pkg+"="+version)
		},
	}
}

func installNodeModules(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "package.json"), packageJSON, 0o644); err != nil {
		return err
	}
	return run(dir, "npm", "install", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund")
}

// Need returns the path of a program, which it installs if this is its first
// use. If it cannot, it skips the test, or fails it when CI is true.
func Need(t testing.TB, p Program) string {
	t.Helper()
	path, err := p.provide(filepath.Join(Root(t), ".tools"))
	if err != nil {
		missing(t, p.name, err)
	}
	return path
}

// OnPath is [Need] for a program that the machine must already have.
func OnPath(t testing.TB, command string) string {
	t.Helper()
	path, err := exec.LookPath(command)
	if err != nil {
		missing(t, command, err)
	}
	return path
}

func missing(t testing.TB, name string, cause error) {
	t.Helper()
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("this test needs %s: %v", name, cause)
}

// provide installs the program's package in tools, unless that was done before.
func (p Program) provide(tools string) (string, error) {
	dir := filepath.Join(tools, p.folder)
	complete := filepath.Join(dir, ".complete")
	err := locked(dir, func() error {
		if exists(complete) {
			return nil
		}
		// An installation that was interrupted starts again.
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := p.install(dir); err != nil {
			return err
		}
		return os.WriteFile(complete, nil, 0o644)
	})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, filepath.FromSlash(p.path))
	_, err = os.Stat(path)
	return path, err
}
