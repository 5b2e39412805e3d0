package machine

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/azroll/azroll/shared/field"
)

// PatchTag adds one tag to the body of a PATCH, or with no text removes it. Azure
// replaces the whole map, so the body carries the resource's other tags over.
func PatchTag(body []byte, held gjson.Result, name, text string) []byte {
	if patched := gjson.GetBytes(body, "tags"); patched.Exists() {
		held = patched
	}
	tags := []byte("{}")
	for key, value := range held.ForEach {
		if held.IsObject() && !strings.EqualFold(key.Str, name) {
			tags = field.Put(tags, ":"+gjson.Escape(key.Str), []byte(value.Raw))
		}
	}
	if text != "" {
		tags = field.Put(tags, name, field.Quote(text))
	}
	return field.Put(body, "tags", tags)
}
