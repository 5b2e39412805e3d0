package request

import (
	"errors"
	"regexp"
	"slices"

	"github.com/azroll/azroll/shared/resource"
)

// A Parser reads requests.
type Parser struct {
	Tables Tables
	// ReadFile reads the file that a _file key names. If it is nil, such keys are refused.
	ReadFile func(name string) ([]byte, error)
}

// Parse reads and checks a request in YAML or JSON. Its error is [Problems].
func (p Parser) Parse(data []byte) (Request, error) {
	root, err := load(data)
	if err != nil {
		return Request{}, err
	}
	b, r := newBinder(p), defaultRequest()
	entries := requestKeys().read(b, entry{value: root}, &r)
	checkPool(b, entries, r)
	checkCompute(b, entries, r)
	checkWaves(b, entries, r)
	if err := b.err(); err != nil {
		return Request{}, err
	}
	return r, nil
}

func defaultRequest() Request {
	return Request{Action: Update, Roll: true, Strategy: DefaultStrategy()}
}

const (
	nameKey      = "name"
	targetKey    = "target"
	actionKey    = "action"
	rebalanceKey = "rebalance_zones"
	setKey       = "set"
	strategyKey  = "strategy"
)

// requestKeys describes the top level of a request.
func requestKeys() keys[Request] {
	return keys[Request]{
		{
			name: "$schema", doc: "Where editors find this schema. azroll ignores it.",
			schema: textForm.schema, read: func(b *binder, e entry, _ *Request) { textForm.read(b, e) },
		},
		valueKey(nameKey, "Names the rollout. The same name and content again is the same rollout.",
			nameForm, func(r *Request) *string { return &r.Name }).
			required("missing; give the rollout a name, such as web-january"),
		{
			name: targetKey, doc: "The resource ID of what to change, or its address in the Azure portal.",
			missing: "missing; give the resource ID of what to change",
			schema:  targetForm.schema, read: readTarget, write: writeTarget,
		},
		valueKey(actionKey, "What to do to the target. create and delete are for scale sets and AKS pools. restore puts back what an interrupted rollout left suspended.",
			enumForm(Update, Create, Delete, Restore), func(r *Request) *Action { return &r.Action }),
		{
			name: setKey, doc: "The fields to change, named as in Terraform's azurerm provider. An omitted field is left alone, and null clears one. Without set, instances are brought to the current model.",
			schema: schema{Type: []string{"object"}}, read: readSet, write: writeSet,
		},
		valueKey("roll_instances_when_required", "false writes the model only, and names the instances left behind.",
			boolForm, func(r *Request) *bool { return &r.Roll }),
		valueKey(temporaryKey, "Allows a pool to be rebuilt through a temporary pool of this name, or of a free name with auto.",
			poolNameForm, func(r *Request) *string { return &r.TemporaryName }).omitEmpty(),
		valueKey(renameKey, "Allows a pool to be replaced by one of this name, so that pods move once.",
			poolNameForm, func(r *Request) *string { return &r.RenameTo }).omitEmpty(),
		valueKey(rebalanceKey, "Allows a scale set's instances to be replaced until they are spread over its zones.",
			boolForm, func(r *Request) *bool { return &r.RebalanceZones }).omitEmpty(),
		{
			name: strategyKey, doc: "How fast and how carefully to roll.", blankOK: true,
			schema: strategyKeys().schema(DefaultStrategy()),
			read:   func(b *binder, e entry, r *Request) { readStrategy(b, e, &r.Strategy) },
			write:  func(r Request) any { return strategyKeys().write(r.Strategy) },
		},
		{
			name: wavesKey, doc: "Instead of target: groups of targets, each of which rolls once those before it are through.",
			schema: wavesSchema(), read: readWaves, write: writeWaves,
		},
	}
}

var targetForm = idForm(resource.Parse)

func readTarget(b *binder, e entry, r *Request) {
	id, ok := targetForm.read(b, e)
	if !ok {
		return
	}
	b.supports(e, id.Type)
	r.Target, b.target = id, id.Type
}

func writeTarget(r Request) any {
	if len(r.Waves) > 0 {
		return nil
	}
	return r.Target
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

var nameForm = form[string]{
	what:   "1 to 63 letters, digits, dots, underscores and hyphens, starting with a letter or digit",
	schema: schema{Type: anyScalar, Pattern: validName.String()},
	parse: func(text string) (string, error) {
		if !validName.MatchString(text) {
			return "", errForm
		}
		return text, nil
	},
}

// CheckName returns an error unless name can name a rollout.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return errors.New("a rollout's name must be " + nameForm.what)
	}
	return nil
}

// Name returns the name of a request that may be invalid in other ways, or ""
// if it has no valid one.
func Name(data []byte) string {
	root, err := load(data)
	if err != nil {
		return ""
	}
	names := slices.DeleteFunc(root.entries, func(e entry) bool { return e.key != nameKey })
	if len(names) != 1 {
		return ""
	}
	name, _ := nameForm.read(newBinder(Parser{}), names[0])
	return name
}
