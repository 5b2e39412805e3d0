package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// HashVersion is stored beside each hash of an Azure document. Raise it with a
// change to what such a hash covers, and with a new version of the Compute or the
// AKS API, whose documents have other fields. A stored hash of another version
// proves no change, and is taken anew.
const HashVersion = 1

// Digest returns a short hash of a value's JSON.
func Digest[T any](value T) string { return hash(marshal(value)) }

// DigestJSON hashes a document whatever the order of its keys, and takes an
// empty object for an absent one. It is the [Digest] of the document decoded
// and pruned, without the cost of decoding it.
func DigestJSON(raw string) string {
	return hash(appendCanonical(make([]byte, 0, len(raw)+1), gjson.Parse(raw)))
}

func hash(data []byte) string {
	sum := sha256.Sum256(append(data, '\n'))
	return hex.EncodeToString(sum[:8])
}

func marshal[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic("plan: " + err.Error())
	}
	return data
}

func appendCanonical(data []byte, value gjson.Result) []byte {
	switch {
	case value.IsObject():
		return appendObject(data, value)
	case value.IsArray():
		data = append(data, '[')
		for _, item := range value.ForEach {
			data = appendCanonical(separate(data), item)
		}
		return append(data, ']')
	case value.IsBool(), value.Type == gjson.String && !strings.ContainsFunc(value.Raw, mayBeEscaped):
		return append(data, value.Raw...)
	}
	var scalar any
	_ = json.Unmarshal([]byte(value.Raw), &scalar) // What is absent is null.
	return append(data, marshal(scalar)...)
}

func appendObject(data []byte, object gjson.Result) []byte {
	type member struct{ key, value gjson.Result }
	members := make([]member, 0, 8)
	for key, value := range object.ForEach {
		members = append(members, member{key, value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key.Str, b.key.Str) })
	data = append(data, '{')
	for i, m := range members {
		if i+1 < len(members) && members[i+1].key.Str == m.key.Str {
			continue // The last of a name wins.
		}
		named := append(appendCanonical(separate(data), m.key), ':')
		whole := appendCanonical(named, m.value)
		if value := string(whole[len(named):]); value != "null" && value != "{}" {
			data = whole
		}
	}
	return append(data, '}')
}

// separate adds a comma, unless an array or object has just been opened.
func separate(data []byte) []byte {
	if last := data[len(data)-1]; last == '[' || last == '{' {
		return data
	}
	return append(data, ',')
}

func mayBeEscaped(r rune) bool { return r > '~' || r == '\\' || r == '<' || r == '>' || r == '&' }
