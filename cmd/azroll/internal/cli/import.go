package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/base/shell"
	"github.com/azroll/azroll/shared/kind/kinds"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/terraform"
)

type importOptions struct{ name, address string }

func (a *app) importCommand() *cobra.Command {
	var o importOptions
	fromTerraform := &cobra.Command{
		Use:   "terraform PLAN.json",
		Short: "Print a request for the changes in a Terraform or OpenTofu plan",
		Long: `Print a request for a plan's changes to scale sets and their extensions, VMs and
AKS pools. If there are several, each gets a wave, in the plan's order. It prints
no sensitive value, and names all that it leaves out.`,
		Example: `  terraform plan -out=tfplan
  terraform show -json tfplan | azroll import terraform - > request.yaml
  azroll apply request.yaml`,
		Args:              takes(0, "PLAN.json"),
		ValidArgsFunction: cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              func(cmd *cobra.Command, args []string) error { return a.importTerraform(cmd.Context(), args[0], o) },
	}
	fromTerraform.Flags().StringVar(&o.name, "name", "", "the rollout's `NAME`; by default, one made from the target and the plan")
	fromTerraform.Flags().StringVar(&o.address, "target", "", "the `ADDRESS` of the one resource to import")
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Make a request from a Terraform plan",
		// Cobra checks the arguments only of a command that can run.
		Args: func(*cobra.Command, []string) error {
			return errors.New("import needs a source: azroll import terraform PLAN.json")
		},
		Run: func(*cobra.Command, []string) {},
	}
	cmd.AddCommand(fromTerraform)
	return cmd
}

func (a *app) importTerraform(ctx context.Context, path string, o importOptions) error {
	if err := request.CheckName(o.name); o.name != "" && err != nil {
		return fmt.Errorf("--name: %w", err)
	}
	data, err := a.read(ctx, path)
	if err != nil {
		return err
	}
	p, err := terraform.Read(data, kinds.All)
	if err != nil {
		return fmt.Errorf("%s: %w", displayName(path), err)
	}
	if o.address != "" {
		if err := p.Only(o.address); err != nil {
			return fmt.Errorf("%w%s", err, choices(p))
		}
	}
	if len(p.LeftOut()) > 0 {
		fmt.Fprintln(a.Err, "Left out:")
	}
	for _, n := range p.LeftOut() {
		fmt.Fprintln(a.Err, "  "+render.Clean(n.String()))
	}
	return a.printImport(p, o.name)
}

func (a *app) printImport(p *terraform.Plan, name string) error {
	switch {
	case len(p.Targets) == 0 && slices.ContainsFunc(p.Notes, func(n terraform.Note) bool { return n.Missed }):
		// Success would tell a pipeline that Terraform can go ahead and touch no machine.
		return &plan.Reason{Code: plan.Unsupported, Message: "the plan changes machines, but none of those changes can be imported"}
	case len(p.Targets) == 0:
		fmt.Fprintln(a.Err, "No changes to import: the plan has nothing for azroll to roll.")
		return nil
	case a.format == jsonFormat:
		doc, err := p.JSON(name)
		if err != nil {
			return err
		}
		return a.printJSON(doc)
	}
	text, err := p.YAML(name)
	if err != nil {
		return err
	}
	_, err = a.Out.Write(text)
	return err
}

// choices ends a message with the flag that picks each changed target.
func choices(p *terraform.Plan) string {
	if len(p.Targets) == 0 {
		return ""
	}
	lines := []string{"; choose with"}
	for _, t := range p.Targets {
		lines = append(lines, fmt.Sprintf("  --target %s  (%s)", shell.Quote(t.Addresses[0]), t.ID.Short()))
	}
	return strings.Join(lines, "\n")
}
