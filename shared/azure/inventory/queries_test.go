package inventory

import (
	"testing"

	"github.com/azroll/azroll/infra/sandbox/cloud/kql"
)

func TestQuotedTextStaysText(t *testing.T) {
	for _, text := range []string{`o'neil`, `a\`, `\' | project x = '`, "two\r\nlines", "größe (1)"} {
		got, err := kql.Run("T | project x = "+quote(text), func(string) (kql.Table, bool) { return kql.Table{Rows: []kql.Row{{}}}, true })
		if err != nil || got.Rows[0]["x"] != text {
			t.Errorf("%q came back as %v, %v", text, got.Rows, err)
		}
	}
}
