package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

// The commands in this file read no setting, and touch neither store nor Azure.

type validation struct {
	Valid  bool        `json:"valid"`
	Name   string      `json:"name"`
	Target resource.ID `json:"target,omitzero"`
	Waves  int         `json:"waves,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	return a.requestCommand(&cobra.Command{
		Use:   "validate FILE",
		Short: "Check a request, offline",
	}, func(_ context.Context, path string, r request.Request) error {
		return a.result(validation{true, r.Name, r.Target, len(r.Waves)}, func(s render.Screen) string {
			return s.Paragraph(fmt.Sprintf("%s is valid: %s, for %s.", displayName(path), r.Name, subject(r)))
		})
	})
}

func (a *app) schemaCommand() *cobra.Command {
	return plainCommand(&cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a request, for editors",
	}, func(context.Context) error {
		return a.printJSON(json.RawMessage(request.Schema(kinds.Tables)))
	})
}

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// version reads what the Go toolchain stamped: the tag, or else the commit.
func version() build {
	b := build{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		b.Version = info.Main.Version
	}
	return b
}

func (a *app) versionCommand() *cobra.Command {
	return plainCommand(&cobra.Command{
		Use:   "version",
		Short: "Print azroll's version",
	}, func(context.Context) error {
		b := version()
		return a.result(b, func(render.Screen) string { return fmt.Sprintf("azroll %s (%s, %s)\n", b.Version, b.Go, b.Platform) })
	})
}
