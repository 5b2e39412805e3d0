// Package tofu runs real OpenTofu, with the real azurerm provider, against a simulated
// Azure. It inherits nothing from the environment and reaches nothing beyond loopback.
package tofu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/azroll/azroll/infra/sandbox/cloud"
)

// Options describe a workspace.
type Options struct {
	// Binary is the path of tofu, and Plugins that of the folder for its -plugin-dir.
	Binary, Plugins string
	// Config holds the .tf files. Their provider block needs only its features.
	Config fs.FS
	// Azure serves Resource Manager, as a [cloud.Cloud] does.
	Azure http.Handler
	// Speed is how many times as fast as real time Azure's clock runs; default 1.
	Speed float64
}

// A Workspace is a configuration with its state. Its commands take variables as NAME=VALUE.
type Workspace struct {
	binary, dir string
	server      *httptest.Server
}

const (
	certificateFile = "sandbox.pem"
	planFile        = "plan.tfplan"
	// changesPresent is the status of plan -detailed-exitcode when the plan is not empty.
	changesPresent = 2
	// stopPatience is how long an interrupted OpenTofu has to stop its provider.
	stopPatience = 10 * time.Second
)

// Init copies the configuration to a new folder, which Close removes, and runs tofu init.
func Init(ctx context.Context, o Options) (*Workspace, error) {
	dir, err := os.MkdirTemp("", "azroll-tofu-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{binary: o.Binary, dir: dir, server: serve(o.Azure, cmp.Or(o.Speed, 1))}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.server.Certificate().Raw})
	err = errors.Join(os.CopyFS(dir, o.Config), os.WriteFile(filepath.Join(dir, certificateFile), certificate, 0o600))
	if err == nil {
		_, err = w.Run(ctx, "init", "-plugin-dir="+o.Plugins)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Apply plans and applies.
func (w *Workspace) Apply(ctx context.Context, variables ...string) error {
	_, err := w.Run(ctx, withVariables(variables, "apply", "-auto-approve")...)
	return err
}

// A Plan is the outcome of tofu plan.
type Plan struct {
	Empty bool
	// Text is what a person would read.
	Text string
}

// Plan makes a plan, and saves it for [Workspace.ShowJSON].
func (w *Workspace) Plan(ctx context.Context, variables ...string) (Plan, error) {
	printed, err := w.Run(ctx, withVariables(variables, "plan", "-detailed-exitcode", "-out="+planFile)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == changesPresent {
		return Plan{Text: string(printed)}, nil
	}
	return Plan{Empty: err == nil, Text: string(printed)}, err
}

// ShowJSON returns the last plan as tofu show -json prints it.
func (w *Workspace) ShowJSON(ctx context.Context) ([]byte, error) {
	return w.Run(ctx, "show", "-json", planFile)
}

func withVariables(variables []string, args ...string) []string {
	for _, v := range variables {
		args = append(args, "-var="+v)
	}
	return args
}

// Run runs any command of tofu, and returns its standard output.
func (w *Workspace) Run(ctx context.Context, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, w.binary, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.dir, w.env(), &complaints
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, stopPatience
	printed, err := cmd.Output()
	if err != nil {
		return printed, fmt.Errorf("tofu %s: %w\n%s", args[0], err, &complaints)
	}
	return printed, nil
}

func (w *Workspace) env() []string {
	return []string{
		"HOME=" + w.dir,
		"SSL_CERT_FILE=" + filepath.Join(w.dir, certificateFile),
		"HTTPS_PROXY=" + w.server.URL,
		"HTTP_PROXY=" + w.server.URL,
		"CHECKPOINT_DISABLE=1",
		"TF_IN_AUTOMATION=1",
		"TF_INPUT=0",
		"TF_CLI_ARGS=-no-color",
		"ARM_METADATA_HOSTNAME=" + w.server.Listener.Addr().String(),
		"ARM_SUBSCRIPTION_ID=" + cloud.DefaultSubscription,
		"ARM_TENANT_ID=" + tenantID,
		"ARM_CLIENT_ID=" + clientID,
		"ARM_CLIENT_SECRET=" + clientSecret,
		"ARM_USE_CLI=false",
		"ARM_USE_MSI=false",
		"ARM_RESOURCE_PROVIDER_REGISTRATIONS=none",
		"ARM_PROVIDER_ENHANCED_VALIDATION=false",
		"ARM_DISABLE_TERRAFORM_PARTNER_ID=true",
	}
}

// Close stops serving and removes the workspace. It destroys nothing in Azure.
func (w *Workspace) Close() error {
	w.server.Close()
	return os.RemoveAll(w.dir)
}
