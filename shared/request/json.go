package request

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A jsonReader builds the tree of valid JSON.
type jsonReader struct {
	budget
	text    []byte
	decoder *json.Decoder
	offset  int
	at      position // of offset
}

func readJSON(text []byte) (*node, error) {
	r := jsonReader{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), at: position{1, 1}}
	r.decoder.UseNumber()
	return r.value(0)
}

// next returns the position of the next token.
func (r *jsonReader) next() position {
	end := int(r.decoder.InputOffset())
	for ; r.offset < end || strings.IndexByte(" \t\r\n,:", r.text[r.offset]) >= 0; r.offset++ {
		if c := r.text[r.offset]; c == '\n' {
			r.at = position{r.at.line + 1, 1}
		} else if utf8.RuneStart(c) {
			r.at.column++
		}
	}
	return r.at
}

func (r *jsonReader) value(depth int) (*node, error) {
	n := &node{position: r.next()}
	token, err := r.decoder.Token()
	if err != nil {
		return nil, n.fatal("this is not valid JSON")
	}
	switch token {
	case nil:
		n.kind = nullNode
	case json.Delim('{'):
		n.kind = mapNode
	case json.Delim('['):
		n.kind = listNode
	default:
		n.kind, n.text = scalarNode, fmt.Sprint(token)
		_, n.quoted = token.(string)
		if !n.quoted {
			n.typed = n.text
		}
	}
	if err := r.spend(n.position, depth, n.text); err != nil {
		return nil, err
	}
	if n.kind == mapNode || n.kind == listNode {
		return n, r.children(n, depth+1)
	}
	return n, nil
}

func (r *jsonReader) children(n *node, depth int) error {
	for r.decoder.More() {
		child, err := r.value(depth)
		if err != nil {
			return err
		}
		if n.kind == listNode {
			n.items = append(n.items, child)
			continue
		}
		value, err := r.value(depth)
		if err != nil {
			return err
		}
		n.entries = append(n.entries, entry{position: child.position, key: child.text, value: value})
	}
	if _, err := r.decoder.Token(); err != nil {
		return n.fatal("this is not valid JSON")
	}
	return nil
}
