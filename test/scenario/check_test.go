package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// errUnmet marks an assertion that is well formed and false.
var errUnmet = errors.New("not so")

// A check compares one field of a JSON document with a value.
type check struct {
	text, path string
	holds      func(gjson.Result) bool
}

var checkSyntax = regexp.MustCompile(`^([\w.#@-]+)(!=|!~|<=|>=|=|~|<|>)(.*)$`)

// parseChecks reads checks on a T. It refuses a field that a T cannot have,
// since a check on a misspelt field could pass unnoticed.
func parseChecks[T any](texts []string) ([]check, error) {
	var checks []check
	for _, text := range texts {
		parts := checkSyntax.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("%q is not a check, such as state=succeeded", text)
		}
		top, _, _ := strings.Cut(parts[1], ".")
		if known := fieldNames(reflect.TypeFor[T]()); known != nil && !slices.Contains(known, top) {
			return nil, fmt.Errorf("%s is not one of the fields %s", top, strings.Join(known, ", "))
		}
		holds, err := comparison(parts[2], parts[3])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		checks = append(checks, check{text, parts[1], holds})
	}
	return checks, nil
}

func fieldNames(t reflect.Type) []string {
	if t.Kind() != reflect.Struct {
		return nil
	}
	var names []string
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func comparison(operator, want string) (func(gjson.Result) bool, error) {
	positive := operator[0] != '!'
	switch operator {
	case "=", "!=":
		return func(got gjson.Result) bool { return (got.String() == want) == positive }, nil
	case "~", "!~":
		pattern, err := regexp.Compile(want)
		return func(got gjson.Result) bool { return pattern.MatchString(got.String()) == positive }, err
	}
	limit, err := strconv.ParseFloat(want, 64)
	return func(got gjson.Result) bool {
		return got.Type == gjson.Number && (got.Num < limit && operator[0] == '<' ||
			got.Num > limit && operator[0] == '>' || got.Num == limit && len(operator) == 2)
	}, err
}

// unmet lists the checks that a document fails, with what it holds instead.
func unmet(document []byte, checks []check) []string {
	var failures []string
	for _, c := range checks {
		if got := gjson.GetBytes(document, c.path); !c.holds(got) {
			failures = append(failures, fmt.Sprintf("want %s, got %q", c.text, got.String()))
		}
	}
	return failures
}

// expect returns an error unless the subject passes every check.
func expect[T any](subject T, texts []string) error {
	checks, err := parseChecks[T](texts)
	if err != nil {
		return err
	}
	document, err := json.Marshal(subject)
	if err != nil {
		return err
	}
	if failures := unmet(document, checks); failures != nil {
		return fmt.Errorf("%w: %s\nin %.1500s", errUnmet, strings.Join(failures, "; "), document)
	}
	return nil
}

// A quantifier judges how many of the chosen rows passed.
type quantifier func(passed, chosen int) bool

// expectRows reads "CHECK... where CHECK..." and holds the rows to it.
func expectRows[T any](rows []T, enough quantifier, args []string) error {
	var where []string
	if i := slices.Index(args, "where"); i >= 0 {
		args, where = args[:i], args[i+1:]
	}
	checks, checksErr := parseChecks[T](args)
	filter, filterErr := parseChecks[T](where)
	if err := errors.Join(checksErr, filterErr); err != nil {
		return err
	}
	var passed, failed []string
	for _, row := range rows {
		document, err := json.Marshal(row)
		switch {
		case err != nil:
			return err
		case unmet(document, filter) != nil:
		case unmet(document, checks) == nil:
			passed = append(passed, fmt.Sprintf("\n  passes: %.500s", document))
		default:
			failed = append(failed, fmt.Sprintf("\n  fails: %.500s", document))
		}
	}
	if chosen := len(passed) + len(failed); !enough(len(passed), chosen) {
		examples := slices.Concat(passed[:min(len(passed), 4)], failed[:min(len(failed), 4)])
		return fmt.Errorf("%w: %d of %d pass%s", errUnmet, len(passed), chosen, strings.Join(examples, ""))
	}
	return nil
}

// A check that could not fail would make every story worthless.
func TestChecks(t *testing.T) {
	subject := call{Method: "PATCH", Status: 200, Body: json.RawMessage(`{"sku":{"name":"D2"}}`)}
	for want, texts := range map[string][]string{
		"true":      {"method=PATCH", "method!=GET", "method~^PA", "body!~zone", "status<=200", "status>=200", "status<201", "body.sku.name=D2", "body.tags="},
		"false":     {"method=GET", "method!=PATCH", "method~GET", "body!~sku", "status<200", "status>200", "status>=201", "body.sku=", "body.size<1"},
		"malformed": {"mehtod!=GET", "method", "status<many", "method~("},
	} {
		for _, text := range texts {
			got := "true"
			if err := expect(subject, []string{text}); errors.Is(err, errUnmet) {
				got = "false"
			} else if err != nil {
				got = "malformed"
			}
			if got != want {
				t.Errorf("%s is %s, want %s", text, got, want)
			}
		}
	}
}
