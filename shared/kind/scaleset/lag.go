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
	if want := userDataDigest(Fields.Must(userData).Read(d.before)); i.userData != "" && i.userData != want {
		lacks = append(lacks, field.Change{Field: userData, From: field.Quote(i.userData), To: field.Quote(want)})
	}
	if want, has := d.before.image(), i.image; want.Line() != has.Line() || !want.Floats() && want.Version != has.OnDisk() {
		name := imageVersion
		if has.Version = cmp.Or(has.OnDisk(), has.Version); want.ID != "" {
			name = imageID
		}
		lacks = append(lacks, field.Change{Field: name, From: field.Quote(has.String()), To: field.Quote(want.String())})
	}
	d.lags[i.ID] = lacks
	return lacks
}

// showLag puts one of an instance's lacks into words.
func showLag(c field.Change) plan.Change {
	shown := plan.Show(Fields, []field.Change{c})[0]
	if isImage(c.Field) || c.Field == userData { // These are in words already.
		shown.Field, _, _ = strings.Cut(c.Field, ".")
		shown.From, shown.To = gjson.ParseBytes(c.From).Str, gjson.ParseBytes(c.To).Str
	}
	return shown
}
