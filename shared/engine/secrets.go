package engine

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"strings"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/azure/vault"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/scheduler"
	"github.com/azroll/azroll/shared/state"
)

// errorCode finds the code with which the azure package ends each message.
var errorCode = regexp.MustCompile(`\([\w ]+\)$`)

// machineOutput matches a message in which Azure quotes what ran on a machine.
var machineOutput = regexp.MustCompile(`(?i)VM ?(Extension|Application|Agent)|OS ?Provisioning|RunCommand|processing (an )?extension|cloud-init|\bstd(out|err)\b|exit (status|code)|enable failed`)

// A scrubber removes a run's secrets from what Azure says during one step.
// Those in Key Vault are never stored, so it reads them when it first has a
// message that could echo them.
type scrubber struct {
	azure   *azure.Client
	run     *state.Run
	secrets field.Secrets

	recalled bool
	// recallErr is why the secrets could not be read from Key Vault.
	recallErr error
}

// message returns Azure's words without the secrets, or only their code if
// there is no telling what is secret.
func (s *scrubber) message(ctx context.Context, text string) string {
	if text == "" {
		return ""
	}
	// A script may print any part of a secret in any form, which no search finds.
	if s.run.Secretive && machineOutput.MatchString(text) {
		return strings.TrimSpace("the machine's own output is withheld, since it may hold a secret; read it in the machine's instance view in Azure " + errorCode.FindString(text))
	}
	if !s.recalled {
		s.recalled = true
		s.recallErr = vault.Recall(ctx, s.azure, s.run.Pins, s.secrets)
		if s.recallErr != nil {
			s.run.Logger(ctx).Warn().Err(s.recallErr).Msg("could not read a secret to scrub it from Azure's message")
		}
	}
	if s.recallErr != nil {
		text = strings.TrimSpace("Azure's message is withheld, since it may hold a secret that Key Vault would not give for comparison " + errorCode.FindString(text))
	}
	return s.secrets.Scrub(text)
}

// failure is [scrubber.message] for a call's error. One that came before any
// write, such as the vault's own, cannot echo a secret.
func (s *scrubber) failure(ctx context.Context, err error) string {
	if azure.Throttle(err) != nil || errors.As(err, new(azure.NotSent)) || errors.As(err, new(azure.Refused)) {
		return s.secrets.Scrub(err.Error())
	}
	return s.message(ctx, err.Error())
}

// work appends Azure's own words, scrubbed, to the explanation of each unit that has some.
func (s *scrubber) work(ctx context.Context, work scheduler.Work) {
	for _, stage := range work.Stages {
		for i := range stage.Units {
			if u := &stage.Units[i]; u.Quote != "" {
				u.Why += ": " + s.message(ctx, u.Quote)
			}
		}
	}
}

// secrets returns a run's inline secrets, to send them or to scrub them from
// what Azure says. The step adds those that it reads from Key Vault.
func (e *Engine) secrets(ctx context.Context, r *state.Run) (field.Secrets, error) {
	secrets := field.Secrets{}
	if !r.HasSecrets {
		return secrets, nil
	}
	stored, err := state.Load[field.Secrets](ctx, e.db, state.RolloutsPartition, state.SecretsRow+r.Name)
	if err != nil {
		return nil, err
	}
	maps.Copy(secrets, stored.Value)
	return secrets, nil
}
