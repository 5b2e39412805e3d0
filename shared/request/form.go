package request

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/azroll/azroll/shared/field"
)

// A form is one way to write a single value: how it is read, and how editors
// check it. Its errors do not repeat the text, which may be a secret.
type form[V any] struct {
	// what completes "must be".
	what   string
	parse  func(text string) (V, error)
	schema schema
}

// errForm is a parse error that the form's own description explains.
var errForm = errors.New("wrong form")

// read returns the value of e, or reports why it has none.
func (f form[V]) read(b *binder, e entry) (v V, ok bool) {
	if e.value.kind != scalarNode {
		b.fail(e, "must be %s, but is %s", f.what, e.value.kind)
		return v, false
	}
	v, err := f.parse(e.value.text)
	if errors.Is(err, errForm) {
		b.fail(e, "must be %s", f.what)
	} else if err != nil {
		b.fail(e, "%v", err)
	}
	return v, err == nil
}

// anyScalar is the schema's type for text, which needs no quotes to be text.
var anyScalar = []string{"string", "number", "boolean"}

var textForm = form[string]{
	what:   "text",
	parse:  func(text string) (string, error) { return text, nil },
	schema: schema{Type: anyScalar},
}

var wordForm = form[string]{
	what: "text on one line",
	parse: func(text string) (string, error) {
		text = strings.TrimSpace(text)
		if text == "" {
			return "", errors.New("is empty")
		}
		if strings.ContainsFunc(text, isControl) {
			return "", errForm
		}
		return text, nil
	},
	schema: schema{Type: anyScalar, MinLength: 1},
}

func isControl(r rune) bool { return !strconv.IsGraphic(r) }

var boolForm = form[bool]{
	what: "true or false",
	parse: func(text string) (bool, error) {
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, errForm
	},
	schema: schema{Type: []string{"boolean", "string"}, Pattern: anyOfPattern("true", "false", "yes", "no", "on", "off")},
}

// wholeNumber allows 3.0, as some JSON writers put it.
var wholeNumber = regexp.MustCompile(`^(-?\d+)(\.0+)?$`)

// intForm reads a whole number from least to most; a most of 0 sets no bound.
func intForm(least, most int) form[int] {
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	if most == 0 {
		what, most = fmt.Sprintf("a whole number, %d or more", least), math.MaxInt32
	}
	return form[int]{
		what: what,
		parse: func(text string) (int, error) {
			digits := wholeNumber.FindStringSubmatch(strings.TrimSpace(text))
			if digits == nil {
				return 0, errForm
			}
			if digits[2] == ".000" {
				return 0, errors.New("ends in .000, which may stand for a thousand or for a decimal point; write it without the dot")
			}
			n, err := strconv.Atoi(digits[1])
			if err != nil || n < least || n > most {
				return 0, errForm
			}
			return n, nil
		},
		schema: schema{Type: []string{"integer", "string"}, Pattern: wholeNumber.String(), Minimum: &least, Maximum: &most},
	}
}

var decimal = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// numberForm reads a number, and writes it in its shortest form without an exponent.
var numberForm = form[json.Number]{
	what: "a number",
	parse: func(text string) (json.Number, error) {
		text = strings.TrimSpace(text)
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !decimal.MatchString(text) {
			return "", errForm
		}
		return json.Number(strconv.FormatFloat(n, 'f', -1, 64)), nil
	},
	schema: schema{Type: []string{"number", "string"}, Pattern: decimal.String()},
}

// matching narrows a form to the values that match a pattern, if there is one.
func matching[V ~string](f form[V], p *field.Pattern) form[V] {
	if p == nil {
		return f
	}
	parse := f.parse
	f.what, f.schema.Pattern = p.What, p.String()
	f.parse = func(text string) (V, error) {
		v, err := parse(text)
		if err != nil || !p.MatchString(string(v)) {
			return "", errForm
		}
		return v, nil
	}
	return f
}

// enumForm reads one of values in any letter case, and returns it as listed.
func enumForm[V ~string](values ...V) form[V] {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = string(v)
	}
	return form[V]{
		what: "one of " + strings.Join(names, ", "),
		parse: func(text string) (V, error) {
			for _, v := range values {
				if strings.EqualFold(string(v), strings.TrimSpace(text)) {
					return v, nil
				}
			}
			return "", errForm
		},
		schema: enumSchema(names),
	}
}

// unmarshalForm reads a type that knows its own text.
func unmarshalForm[V any, P interface {
	*V
	encoding.TextUnmarshaler
}](what string, s schema) form[V] {
	return form[V]{what: what, schema: s, parse: func(text string) (v V, _ error) {
		if P(&v).UnmarshalText([]byte(strings.TrimSpace(text))) != nil {
			return v, errForm
		}
		return v, nil
	}}
}

// optional makes a form for a value that is nil unless stated.
func optional[V any](f form[V]) form[*V] {
	return form[*V]{what: f.what, schema: f.schema, parse: func(text string) (*V, error) {
		v, err := f.parse(text)
		return &v, err
	}}
}

// idForm reads a resource ID. Since parse may quote the text, it never sees
// one with white space, where bad indentation may have added the next line.
func idForm[V any](parse func(string) (V, error)) form[V] {
	return form[V]{
		what:   "a resource ID",
		schema: schema{Type: []string{"string"}, Pattern: "/"},
		parse: func(text string) (v V, _ error) {
			if len(strings.Fields(text)) > 1 || len(text) > 2048 {
				return v, errors.New("must be a resource ID, which has no spaces or line breaks and at most 2048 characters")
			}
			return parse(text)
		},
	}
}
