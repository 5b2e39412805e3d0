package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/resource"
)

func (a *app) restoreCommand() *cobra.Command {
	var o applyOptions
	cmd := &cobra.Command{
		Use:   "restore TARGET",
		Short: "Put back what an interrupted rollout left suspended",
		Long: `Put back what the undo note on a target names: automatic repairs and OS upgrades,
autoscaling, power states, and the count without spares or a temporary pool. It
needs none of the state of the rollout that left the note, and leaves the release
where it is. Make sure first that the rollout is not still running elsewhere.
TARGET is a resource ID.`,
		Args:              takes(0, "TARGET"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := resource.Parse(args[0])
			if err != nil {
				return usageError{err, cmd.CommandPath()}
			}
			now := time.Now().UTC()
			name := "restore-" + now.Format("20060102-150405-") + plan.Digest(id.Key() + now.String())[:4]
			return a.apply(cmd.Context(), request.Request{Name: name, Target: id, Action: request.Restore, Roll: true, Strategy: request.DefaultStrategy()}, o)
		},
	}
	o.register(cmd)
	return cmd
}
