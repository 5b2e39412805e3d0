package request

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textencoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/azroll/azroll/shared/field"
)

const fileSuffix = "_file"

func base64Type(row field.Row) valueType {
	_, name := split(row.Name)
	plain := fmt.Errorf("must be base64, but looks like plain text; encode it, or put it in a file and name that with %s", name+fileSuffix)
	t := single(form[[]byte]{
		what:   "base64",
		schema: schema{Type: anyScalar, Pattern: base64Text.String()},
		parse: func(text string) ([]byte, error) {
			if !base64Text.MatchString(text) || hasWords(text) {
				return nil, plain
			}
			data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
			if err != nil {
				return nil, fmt.Errorf("is not valid base64: its length or = padding is wrong; if it is plain text, put it in a file and name that with %s", name+fileSuffix)
			}
			return data, checkBytes(data, row)
		},
	})
	return valueType{schema: t.schema, read: func(b *binder, e entry) []field.Setting {
		if e.value.kind == mapNode { // cloud-init, pasted in, is YAML itself
			b.fail(e, "%v", plain)
			return nil
		}
		if !e.value.quoted && isFileName(e.value.text) {
			b.fail(e, "must be base64, but looks like the name of a file; to send a file, name it with %s, or if it is base64, put it in quotes", name+fileSuffix)
			return nil
		}
		return t.read(b, e)
	}}
}

var base64Text = regexp.MustCompile(`^[A-Za-z0-9+/=\s]*$`)

// hasWords tells "apt update now", which would decode, from wrapped base64,
// whose line breaks YAML may have folded into spaces.
func hasWords(text string) bool {
	const shortestWrap = 16
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) > 1 && slices.ContainsFunc(words[:len(words)-1], func(w string) bool { return len(w) < shortestWrap }) {
			return true
		}
	}
	return false
}

// isFileName tells config/cloudinit, which would decode, from the base64 of a few
// binary bytes, in which about two letters of five are capitals.
func isFileName(text string) bool {
	const longestName = 255
	text = strings.TrimSpace(text)
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return false
	}
	if len(text) > longestName || strings.ContainsAny(text, "+=") || utf8.Valid(decoded) {
		return false
	}
	capitals := 0
	for _, r := range text {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return capitals*4 < len(text)
}

// cloudInit matches the first line by which cloud-init knows what it was given.
var cloudInit = regexp.MustCompile(`^(#cloud-|#!|#include|## *template:|(?i:content-type|mime-version):)`)

// hidesCloudInit reports whether a byte order mark, as Windows editors write one,
// comes before a first line that Linux must see.
func hidesCloudInit(data []byte) bool {
	text, _, _ := transform.Bytes(textencoding.BOMOverride(transform.Nop), data) // What it could decode will do.
	return cloudInit.Match(text) && !cloudInit.Match(data)
}

func checkBytes(data []byte, row field.Row) error {
	switch {
	case len(data) == 0 && row.Clearable:
		return fmt.Errorf("is empty; to clear it, write %s: null", row.Name)
	case len(data) == 0:
		return errors.New("is empty")
	case hidesCloudInit(data):
		return errors.New("is saved as UTF-16, or with a byte order mark, which hides its first line from cloud-init and the shell; save it as UTF-8 without the mark")
	case row.Max > 0 && len(data) > row.Max:
		return fmt.Errorf("is %d bytes before encoding, over Azure's limit of %d", len(data), row.Max)
	}
	return nil
}

// readFile returns the setting for a _file key: the file's bytes, as they are.
func readFile(b *binder, e entry, row field.Row) []field.Setting {
	if b.ReadFile == nil {
		b.fail(e, "only the CLI reads files; here, give %s as base64", row.Name)
		return nil
	}
	return single(form[[]byte]{
		what: "the name of a file",
		parse: func(text string) ([]byte, error) {
			name, err := wordForm.parse(text)
			if err != nil {
				return nil, errForm
			}
			data, err := b.ReadFile(name)
			if err != nil {
				return nil, fileError(name, err)
			}
			return data, checkBytes(data, row)
		},
	}).read(b, e)
}

// fileError names the file, unless the name may be the content given by mistake.
func fileError(name string, err error) error {
	if strings.Contains(name, ".") && !strings.ContainsAny(name, "#=") && len(name) <= 255 {
		return fmt.Errorf("cannot read the file: %w", err)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if strings.Contains(err.Error(), name) {
		return errors.New("cannot read the file")
	}
	return fmt.Errorf("cannot read the file: %w", err)
}
