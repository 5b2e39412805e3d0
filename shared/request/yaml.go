package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readYAML builds the tree of the one document in text that is not empty.
func readYAML(text []byte) (*node, error) {
	var r yamlReader
	root := &node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxError(err, text)
		}
		n, err := r.value(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case root.kind == blankNode:
			root = n
		case n.kind != blankNode:
			return nil, n.fatal("a second document starts here; put each request in a file of its own")
		}
	}
}

type yamlReader struct{ budget }

func (r *yamlReader) value(y *yaml.Node, depth int) (*node, error) {
	n := &node{position: position{y.Line, y.Column}}
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if err := r.spend(n.position, depth, y.Value); err != nil {
		return nil, err
	}
	switch tag := y.ShortTag(); {
	case !strings.HasPrefix(tag, "!!") || y.Style&yaml.TaggedStyle != 0 && !standardTag.MatchString(tag):
		return nil, n.fatal("YAML tags are not supported; put a value that starts with ! in quotes")
	case y.Kind == yaml.MappingNode:
		n.kind = mapNode
		return n, r.entries(n, y.Content, depth+1)
	case y.Kind == yaml.SequenceNode:
		n.kind = listNode
		return n, r.items(n, y.Content, depth+1)
	case tag != "!!null":
		n.kind, n.typed = scalarNode, typedJSON(y)
		n.quoted = y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	case y.Value != "":
		n.kind = nullNode
	}
	n.text = y.Value
	return n, nil
}

// typedJSON returns the JSON of a number or a boolean, and "" for anything else,
// such as 0644, which JSON would have to change.
func typedJSON(y *yaml.Node) string {
	tag, text := y.ShortTag(), strings.ToLower(y.Value)
	if (tag == "!!int" || tag == "!!float" || tag == "!!bool") && json.Valid([]byte(text)) {
		return text
	}
	return ""
}

var standardTag = regexp.MustCompile(`^!!(str|int|float|bool|null|binary|timestamp|map|seq|merge)$`)

func (r *yamlReader) items(n *node, content []*yaml.Node, depth int) error {
	for _, y := range content {
		item, err := r.value(y, depth)
		if err != nil {
			return err
		}
		n.items = append(n.items, item)
	}
	return nil
}

func (r *yamlReader) entries(n *node, content []*yaml.Node, depth int) error {
	var merged []*node
	for i := 0; i < len(content); i += 2 {
		key, err := r.value(content[i], depth)
		if err != nil {
			return err
		}
		value, err := r.value(content[i+1], depth)
		switch {
		case err != nil:
			return err
		case key.kind == mapNode || key.kind == listNode:
			return key.fatal("a key must be text; is this a {{ placeholder }} that was not filled in?")
		case content[i].ShortTag() != "!!merge":
			n.entries = append(n.entries, entry{position: key.position, key: key.text, value: value})
		case value.kind == listNode:
			merged = append(merged, value.items...)
		default:
			merged = append(merged, value)
		}
	}
	return merge(n, merged)
}

// merge adds what << brings in. A map's own keys win, then the earlier source.
func merge(n *node, sources []*node) error {
	if len(sources) == 0 {
		return nil
	}
	owner := map[string]*node{}
	for _, e := range n.entries {
		owner[e.key] = n
	}
	for _, source := range sources {
		if source.kind != mapNode {
			return source.fatal("<< merges keys and values, but this is %s", source.kind)
		}
		for _, e := range source.entries {
			// A duplicate within one source stays, to be reported.
			if first, taken := owner[e.key]; !taken || first == source {
				owner[e.key] = source
				n.entries = append(n.entries, e)
			}
		}
	}
	return nil
}
