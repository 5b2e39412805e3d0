package vault

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// Tag lists the vaults from which a target may be given secrets.
const Tag = "azroll-vaults"

// Pin rewrites each reference in the request so that it names its version,
// having checked that the owner allows its vault and that its value suits the
// field. It touches no vault unless all are allowed.
//
// The references that the request replaces are what a rollback would deliver, so
// they are pinned too. One that fails the same checks is dropped from the
// target's status, and the change then cannot be undone.
func Pin(ctx context.Context, c *azure.Client, in *plan.Input, tags plan.Tags, table field.Table) (pins []plan.Pin, refusal *plan.Reason, err error) {
	p := pinner{azure: c, in: in, allowed: tags.Get(Tag), table: table, forms: map[string]field.Type{}}
	set := slices.Clone(in.Request.Set)
	for _, s := range set {
		if _, _, refusal := p.admit(s); refusal != nil {
			return nil, refusal, nil
		}
	}
	for i, s := range set {
		if set[i].Value, refusal, err = p.pin(ctx, s); refusal != nil || err != nil {
			return nil, refusal, err
		}
	}
	var kept []field.Setting
	for _, earlier := range in.TargetStatus.Secrets {
		var unusable *plan.Reason
		if slices.ContainsFunc(set, func(s field.Setting) bool { return replaces(s, earlier) }) {
			if _, unusable, err = p.pin(ctx, earlier); err != nil {
				return nil, nil, err
			}
		}
		if unusable == nil {
			kept = append(kept, earlier)
		}
	}
	in.Request.Set, in.TargetStatus.Secrets = set, kept
	return p.pins, nil, nil
}

// replaces reports whether a setting overwrites an earlier one, or removes its block.
func replaces(s, earlier field.Setting) bool {
	return s.Key == earlier.Key && (s.Field == earlier.Field && !bytes.Equal(s.Value, earlier.Value) ||
		strings.HasPrefix(earlier.Field, s.Field+"."))
}

type pinner struct {
	azure   *azure.Client
	in      *plan.Input
	allowed string
	table   field.Table

	pins []plan.Pin
	// forms holds the type of field that each version serves, since its value is
	// looked up by URL alone.
	forms map[string]field.Type
}

// admit returns a setting's reference, if it has one and the owner allows it.
func (p *pinner) admit(s field.Setting) (r reference, found bool, refusal *plan.Reason) {
	row, _ := p.table.Row(s.Field)
	link, found := linkIn(row, s.Value)
	if !found {
		return reference{}, false, nil
	}
	r, err := parse(p.azure, link)
	switch target := p.in.Target.Name; {
	case err != nil:
		refusal = plan.Because(plan.InvalidRequest, "%s: %v", s.Label(), err)
	case p.allowed == "" && p.in.Deployed:
		refusal = plan.Because(plan.OwnerLimit, "%s: the controller delivers secrets only from vaults that the target lists; the owner of %s can tag it %s=%s", s.Label(), target, Tag, r.vault)
	case p.allowed != "" && !r.listedIn(p.allowed):
		refusal = plan.Because(plan.OwnerLimit, "%s: the vault %s is not in the tag %s of %s, which lists %s", s.Label(), r.vault, Tag, target, p.allowed)
	}
	return r, refusal == nil, refusal
}

// pin returns a setting's value, with its version if it is a reference.
func (p *pinner) pin(ctx context.Context, s field.Setting) (json.RawMessage, *plan.Reason, error) {
	r, found, refusal := p.admit(s)
	if !found {
		return s.Value, refusal, nil
	}
	row, pin := p.table.Must(s.Field), plan.Pin{Secret: r.String()}
	for _, known := range slices.Concat(p.in.Pins, p.pins) {
		if known.Secret == pin.Secret {
			r.version = known.Version
		}
	}
	_, version, err := r.value(ctx, p.azure, row)
	if reason, lasting := errors.AsType[*plan.Reason](err); lasting {
		return nil, plan.Because(reason.Code, "%s: %s", s.Label(), reason.Message), nil
	} else if err != nil {
		return nil, nil, err
	}
	r.version, pin.Version = version, version
	if form, used := p.forms[r.String()]; used && form != row.Type {
		return nil, plan.Because(plan.InvalidRequest, "%s: %s also serves a field of another type; give each its own secret", s.Label(), r.words()), nil
	}
	p.forms[r.String()] = row.Type
	if !slices.Contains(p.pins, pin) {
		p.pins = append(p.pins, pin)
	}
	return field.Put(nil, field.VaultKey, field.Quote(r.String())), nil, nil
}
