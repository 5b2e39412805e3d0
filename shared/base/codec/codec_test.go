package codec_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/azroll/azroll/shared/base/codec"
)

// sample has what the two versions of JSON in Go treat differently by default.
type sample struct {
	Text   string          `json:"text"`
	Span   time.Duration   `json:"span"`
	Zero   int             `json:"zero,omitempty"`
	Empty  *struct{}       `json:"empty,omitempty"`
	List   []string        `json:"list"`
	Counts map[string]int  `json:"counts"`
	Raw    json.RawMessage `json:"raw"`
}

func TestItAgreesWithTheStandardLibrary(t *testing.T) {
	value := sample{
		Text: "<a&b>\u2028", Span: time.Second, Empty: &struct{}{},
		Counts: map[string]int{"c": 3, "a": 1, "d": 4, "b": 2}, Raw: json.RawMessage(`{ "n": 1.50, "n": "<" }`),
	}
	want, err := json.Marshal(value)
	if got := codec.Encode(value); err != nil || string(got) != string(want) {
		t.Fatalf("encoded as %s, want %s (%v)", got, want, err)
	}
	var ours, theirs sample
	if err := json.Unmarshal(want, &theirs); err != nil {
		t.Fatal(err)
	}
	if err := codec.Decode(want, &ours); err != nil || !cmp.Equal(ours, theirs) {
		t.Errorf("decoded as %+v, want %+v (%v)", ours, theirs, err)
	}
}

func TestInvalidTextIsReplaced(t *testing.T) {
	var got string
	if err := codec.Decode(codec.Encode("a\xff"), &got); err != nil || got != "a\ufffd" {
		t.Errorf("it came back as %q (%v)", got, err)
	}
}

func TestDamageIsAnError(t *testing.T) {
	for _, data := range []string{``, `{"text":"cut`, `{"text":1}`, `{}{}`} {
		if err := codec.Decode([]byte(data), new(sample)); err == nil {
			t.Errorf("%q was decoded", data)
		}
	}
}
