package field

import (
	"encoding/json"
	"strings"
)

// A Setting is one value that a request asks for.
type Setting struct {
	// Field names a row.
	Field string `json:"field"`
	// Key names a child, or picks one entry of a Map. A Map without it is cleared.
	Key string `json:"key,omitempty"`
	// Value is compact JSON of the row's type. null clears the field.
	Value json.RawMessage `json:"value"`
}

// Label names the setting as users see it, such as "tags.team".
func (s Setting) Label() string { return label(s.Field, s.Key) }

func label(field, key string) string { return strings.Join(place(field, key), ".") }

// Place returns the keys under which a request writes the setting.
func (s Setting) Place() []string { return place(s.Field, s.Key) }

func place(field, key string) []string {
	names := strings.Split(field, ".")
	switch {
	case key == "":
		return names
	case names[0] == Extension:
		return append([]string{Extension, key}, names[1:]...)
	}
	return append(names, key)
}

// ImageSubject is the [Subject] of every field that names an image.
const ImageSubject = "the image"

// Subject returns what a field is about, given its label. Two rollouts that
// change one subject overwrite each other.
func Subject(label string) string {
	switch names := strings.Split(strings.ToLower(label), "."); {
	case strings.HasPrefix(names[0], "source_image_"):
		return ImageSubject
	case names[0] == Extension && len(names) > 1:
		return Extension + "." + names[1]
	}
	return strings.ToLower(label)
}
