package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/service"
	"github.com/azroll/azroll/shared/service/api"
	"github.com/azroll/azroll/shared/service/auth"
	"github.com/azroll/azroll/shared/settings"
)

// checkController returns the controller, or nil if the caller cannot use it.
func (d *doctor) checkController(ctx context.Context) service.Service {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	client, err := api.NewClient(d.settings.Controller, d.settings.ControllerToken())
	if err != nil {
		d.fail("settings", err, "correct "+settings.EnvController)
		return nil
	}
	me, err := client.Me(ctx)
	if err != nil {
		d.turnedAway(err)
		return nil
	}
	d.pass("login", "the controller knows you as %s", me.Name)
	running := me.Version
	if own := version().Version; own != running {
		running += ", and this command line is " + own
	}
	d.pass("controller", "%s answers, with authentication on; it runs %s", d.settings.Controller, running)
	roles := strings.Join(me.Roles, ", ")
	if lacking := slices.DeleteFunc(auth.Roles(), func(role string) bool {
		return role == auth.Reader || slices.Contains(me.Roles, role) // Every role may read.
	}); len(lacking) > 0 {
		roles += "; not " + strings.Join(lacking, " or ")
	}
	d.pass("roles", "you have %s", roles)
	// Only now does the controller touch its table.
	if _, err := client.List(ctx); err != nil {
		d.fail("controller's state", err, "check AZROLL_STORAGE in the function app, and that its identity has Storage Table Data Contributor there")
		return nil
	}
	return client
}

// turnedAway names the first thing on the way to the controller that failed.
func (d *doctor) turnedAway(err error) {
	_, noToken := errors.AsType[*settings.LoginError](err)
	denial, denied := errors.AsType[*auth.Denial](err)
	switch {
	case noToken, denied && denial.Code == auth.NotSignedIn:
		d.fail("login", err, "run `az login` in the controller's tenant; the scope is "+d.settings.ControllerScope+
			", and "+settings.EnvControllerScope+" names another")
	case !denied:
		d.fail("controller", err, "check "+settings.EnvController+", the network, and that the function app is running")
	case denial.Code == auth.Off:
		d.fail("controller", err, "turn on App Service authentication for the function app; `make deploy` does")
	default:
		d.fail("roles", err, "ask the controller's owner to assign you "+auth.Reader+" or "+auth.Operator+
			" under Enterprise applications in Entra, then sign in again")
	}
}
