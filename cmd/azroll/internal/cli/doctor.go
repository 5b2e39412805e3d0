package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/azroll/azroll/cmd/azroll/internal/render"
	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/settings"
)

// checkLimit keeps a firewall that drops packets from hanging the doctor.
const checkLimit = time.Minute

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [TARGET|FILE]",
		Short: "Check the login, the controller, the queue and a target",
		Long: `Check the settings, the login, the state folder or the controller, and the
queue, and say how to fix what is wrong. Given a resource ID or a request, also
check the rights and tags on that target. It changes nothing in Azure, and exits
with 1 if a check fails.`,
		Args:              takes(1),
		ValidArgsFunction: completeFile,
		RunE: func(cmd *cobra.Command, args []string) error {
			var probes []request.Request
			if len(args) > 0 {
				var err error
				if probes, err = a.probes(cmd.Context(), args[0]); err != nil {
					return err
				}
			}
			d := &doctor{app: a}
			d.examine(cmd.Context(), probes)
			return d.conclude(cmd.Context())
		},
	}
}

// A doctor collects the results of checks.
type doctor struct {
	app      *app
	settings settings.Settings
	render.Diagnosis
}

func (d *doctor) add(name string, outcome plan.Outcome, detail, fix string) {
	d.Checks = append(d.Checks, render.Checkup{Check: plan.Check{Name: name, Outcome: outcome, Detail: detail}, Fix: fix})
	if outcome == plan.Failed {
		d.Failed++
	}
}

func (d *doctor) pass(name, format string, args ...any) {
	d.add(name, plan.Passed, fmt.Sprintf(format, args...), "")
}

func (d *doctor) fail(name string, err error, fix string) { d.add(name, plan.Failed, err.Error(), fix) }

func (d *doctor) skip(name, why string) { d.add(name, plan.Unchecked, why, "") }

func (d *doctor) examine(ctx context.Context, probes []request.Request) {
	var err error
	if d.settings, err = settings.Load(d.app.Getenv); err != nil {
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			d.add("settings", plan.Failed, problem, "correct that variable; the other checks wait for it")
		}
		return
	}
	var engine service.Service
	if d.settings.Controller != "" {
		engine = d.checkController(ctx)
	} else if signedIn, local := d.checkLogin(ctx), d.checkState(ctx); signedIn {
		engine = local
	}
	d.checkQueue(ctx)
	switch {
	case probes == nil:
		d.skip("target", "give a resource ID or a request to check the rights and tags on it")
	case engine == nil:
		d.skip("target", "it needs what failed above")
	default:
		d.checkTarget(ctx, engine, probes)
	}
}

func (d *doctor) conclude(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err // Checks that Ctrl-C cut short say nothing.
	}
	err := d.app.result(d.Diagnosis, func(s render.Screen) string { return s.Diagnosis(d.Diagnosis) })
	if err == nil && d.Failed > 0 {
		return exitError
	}
	return err
}

// checkLogin makes the one call that needs a valid token and no role.
func (d *doctor) checkLogin(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	client, err := d.settings.Azure()
	if err == nil {
		_, err = client.Get(ctx, "/subscriptions", "2022-12-01")
	}
	_, noToken := errors.AsType[*settings.LoginError](err)
	answer, answered := errors.AsType[*azure.Error](err)
	switch {
	case noToken, azure.Is(err, http.StatusUnauthorized):
		d.fail("login", err, "run `az login`, or set "+settings.EnvARMToken+" to a fresh token for Resource Manager")
	case err == nil, answered && answer.Status < http.StatusInternalServerError:
		d.pass("login", "Resource Manager at %s takes your token", client.Host())
		return true
	default:
		d.fail("login", err, "check the network, HTTPS_PROXY and "+settings.EnvARMEndpoint)
	}
	return false
}

// checkState returns the embedded engine, or nil if it cannot run.
func (d *doctor) checkState(ctx context.Context) service.Service {
	place, remedy := d.settings.StateDir, "set "+settings.EnvStateDir+" to a folder that you may write"
	if d.settings.HasTable() {
		place, remedy = "the table "+d.settings.TableName, "check "+settings.EnvStorage+", and that you have Storage Table Data Contributor there"
	}
	b, err := d.app.openEmbedded(ctx, d.settings)
	var rollouts []service.Summary
	if err == nil {
		rollouts, err = b.List(ctx)
	}
	if err != nil {
		d.fail("state", err, remedy)
		return nil
	}
	d.pass("state", "the engine runs here, and keeps its rollouts (%d) in %s", len(rollouts), place)
	return b
}

func (d *doctor) checkQueue(ctx context.Context) {
	if !d.settings.HasQueue() {
		d.skip("queue", settings.EnvBus+" is not set; only submit uses it")
		return
	}
	sender, err := d.settings.Queue()
	if err == nil {
		defer sender.Close(ctx)
		err = sender.Probe(ctx)
	}
	if err != nil {
		d.fail("queue", err, fmt.Sprintf("check %s and %s, that port 5671 is open, and that you have the role "+
			"Azure Service Bus Data Sender on the queue", settings.EnvBus, settings.EnvQueue))
		return
	}
	d.pass("queue", "you may send to %s", d.settings.QueueName)
}
