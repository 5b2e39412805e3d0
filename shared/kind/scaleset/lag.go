package scaleset

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
	"github.com/azroll/azroll/shared/plan"
)

// lag returns what an instance visibly lacks of the model as it is now.
func (d *Draft) lag(i *Instance) []field.Change {
	lacks, known := d.lags[i.ID]
	if known {
		return lacks
	}
	if i.stale || d.before.Flexible() {
		lacks = d.baseline().Lag([]byte(i.doc))
	}
	if digest := userDataDigest(Fields.Must(userData).Read(d.before)); i.userData != "" && i.userData != digest {
		lacks = append(lacks, field.Change{Field: userData, From: field.Quote(i.userData), To: field.Quote(digest)})
	}
	want := d.before.image()
	has := i.image
	if want.Line() != has.Line() || !want.Floats() && want.Version != has.OnDisk() {
		name := imageVersion
		has.Version = cmp.Or(has.OnDisk(), has.Version)
		if want.ID != "" {
			name = imageID
		}
		lacks = append(lacks, field.Change{Field: name, From: field.Quote(has.String()), To: field.Quote(want.String())})
	}
	d.lags[i.ID] = lacks
	return lacks
}

// showLag describes a change that an instance lacks, for the plan.
func showLag(c field.Change) plan.Change {
	shown := plan.Show(Fields, []field.Change{c})[0]
	if isImage(c.Field) || c.Field == userData { // These are in words already.
		shown.Field, _, _ = strings.Cut(c.Field, ".")
		shown.From = gjson.ParseBytes(c.From).Str
		shown.To = gjson.ParseBytes(c.To).Str
	}
	return shown
}
