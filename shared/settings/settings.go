// Package settings reads azroll's environment variables, checks them, and builds
// the clients that they describe.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/base/clock"
	"github.com/azroll/azroll/shared/notify"
)

// The variables that azroll reads.
const (
	EnvController   = "AZROLL_CONTROLLER"
	EnvStateDir     = "AZROLL_STATE_DIR"
	EnvARMEndpoint  = "AZROLL_ARM_ENDPOINT"
	EnvARMToken     = "AZROLL_ARM_TOKEN"
	EnvSandboxClock = "AZROLL_SANDBOX_CLOCK"
	EnvQueue        = "AZROLL_QUEUE"
	EnvBus          = "AZROLL_BUS"
	EnvStorage      = "AZROLL_STORAGE"
	EnvTable        = "AZROLL_TABLE"

	// These say how the CLI signs in to a deployed controller.
	EnvControllerToken = "AZROLL_CONTROLLER_TOKEN"
	EnvControllerScope = "AZROLL_CONTROLLER_SCOPE"

	// EnvKeep says how long ended rollouts are kept.
	EnvKeep = "AZROLL_KEEP"

	// EnvWebhooks lists the webhooks that the function app notifies.
	EnvWebhooks = "AZROLL_WEBHOOKS"

	// EnvSubscriptions lists the subscriptions that the function app sweeps.
	EnvSubscriptions = "AZROLL_SUBSCRIPTIONS"

	// The function app shares these two with the Functions host, so that it
	// cannot send to one namespace and listen to another.
	EnvHostBus          = "Bus"
	EnvHostBusNamespace = "Bus__fullyQualifiedNamespace"

	// EnvClientID selects a user-assigned identity for the function app.
	EnvClientID = "AZURE_CLIENT_ID"
)

// DefaultName is the name of the queue and of the table, unless one is set.
const DefaultName = "azroll"

// Settings are the checked variables of one process.
type Settings struct {
	// Controller is the deployed controller's URL, or "" to run the engine here.
	Controller string
	// ControllerScope is what the caller's login is asked for, to call it.
	ControllerScope string
	// StateDir is where the embedded engine keeps its state, or "" with a Controller or a table.
	StateDir string
	// ARMEndpoint is Resource Manager's URL, or "" for public Azure.
	ARMEndpoint string
	// Simulated is true if ARMEndpoint is on loopback, where no real Azure is.
	Simulated bool
	Clock     clock.Clock
	QueueName string
	TableName string
	// Subscriptions are the IDs to sweep for drift, in lower case and each once.
	Subscriptions []string
	// Keep is how long an ended rollout is kept.
	Keep time.Duration
	// Webhooks are the function app's alone.
	Webhooks []notify.Webhook

	armToken        string
	controllerToken string
	bus             connection
	storage         connection
	identity        identity
}

// Load reads the settings of the CLI, which acts with the caller's Azure login.
// It names every bad variable, and calls nothing.
func Load(getenv func(string) string) (Settings, error) {
	r := reader{getenv: getenv}
	s := r.common()
	r.controller(&s)
	if s.Controller == "" && !s.HasTable() {
		s.StateDir = r.stateDir(runtime.GOOS)
	}
	s.bus = r.bus(EnvBus)
	s.identity = callersLogin()
	return r.result(s)
}

// LoadApp reads the settings of the function app, which acts with its managed
// identity and cannot work without its queue and its table.
func LoadApp(getenv func(string) string) (Settings, error) {
	r := reader{getenv: getenv}
	s := r.common()
	switch {
	case r.get(EnvHostBus) != "": // The host also prefers this one.
		s.bus = r.bus(EnvHostBus)
	case r.get(EnvHostBusNamespace) != "":
		s.bus = r.bus(EnvHostBusNamespace)
	default:
		r.fail(EnvHostBusNamespace, errNoBus)
	}
	if r.get(EnvStorage) == "" {
		r.fail(EnvStorage, errNoStorage)
	}
	s.Subscriptions = r.subscriptions()
	s.Webhooks = r.webhooks()
	s.identity = managedIdentity(r.get(EnvClientID))
	return r.result(s)
}

// A reader collects what is wrong with the variables that it reads.
type reader struct {
	getenv   func(string) string
	problems []error
}

// get drops the line break that a token file or a command's output leaves.
func (r *reader) get(name string) string { return strings.TrimSpace(r.getenv(name)) }

func (r *reader) fail(name string, err error) {
	r.problems = append(r.problems, fmt.Errorf("%s: %w", name, err))
}

func (r *reader) result(s Settings) (Settings, error) {
	if err := errors.Join(r.problems...); err != nil {
		return Settings{}, err
	}
	return s, nil
}

func (r *reader) common() Settings {
	var s Settings
	s.ARMEndpoint, s.Simulated = r.endpoint(EnvARMEndpoint)
	s.armToken = r.token(s.Simulated)
	s.Clock = r.clock(s.Simulated)
	s.QueueName = r.name(EnvQueue, queueName, "a queue name: up to 260 letters, digits and ._-/, with a letter or digit at each end")
	s.TableName = r.name(EnvTable, tableName, "a table name: 3 to 63 letters and digits, with a letter first")
	s.storage = r.storage()
	s.Keep = r.keep()
	return s
}

var (
	bearerToken = regexp.MustCompile(`^[!-~]*$`)
	queueName   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._/-]{0,258}[A-Za-z0-9])?$`)
	tableName   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{2,62}$`)
)

func (r *reader) token(simulated bool) string {
	token := r.bearer(EnvARMToken)
	if token == "" && simulated {
		r.fail(EnvARMToken, errLoopbackLogin(EnvARMEndpoint))
	}
	return token
}

func errLoopbackLogin(endpoint string) error {
	return fmt.Errorf("not set: %s is on loopback, and azroll never sends your Azure login there", endpoint)
}

func (r *reader) bearer(variable string) string {
	token := r.get(variable)
	if !bearerToken.MatchString(token) {
		r.fail(variable, errors.New(`must be the token alone, without "Bearer" or spaces`))
	}
	return token
}

func (r *reader) clock(simulated bool) clock.Clock {
	text := r.get(EnvSandboxClock)
	if text == "" {
		return clock.System{}
	}
	scaled, err := clock.ParseScaled(text)
	switch {
	case err != nil:
		r.fail(EnvSandboxClock, err)
	case !simulated:
		r.fail(EnvSandboxClock, fmt.Errorf("needs %s on loopback, since it would cut short the waits of a real rollout", EnvARMEndpoint))
	}
	return scaled
}

func (r *reader) webhooks() []notify.Webhook {
	webhooks, err := notify.Parse(r.get(EnvWebhooks))
	if err != nil {
		r.fail(EnvWebhooks, err)
	}
	return webhooks
}

func (r *reader) name(variable string, valid *regexp.Regexp, rule string) string {
	name := cmp.Or(r.get(variable), DefaultName)
	if !valid.MatchString(name) {
		r.fail(variable, fmt.Errorf("%q is not %s", name, rule))
	}
	return name
}
