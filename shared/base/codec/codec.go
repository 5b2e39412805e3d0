// Package codec is encoding/json for what every step reads and writes. It keeps
// the same formats in a fraction of the time, except that it takes a json.Number
// for a string.
package codec

import (
	"github.com/go-json-experiment/json"
	v1 "github.com/go-json-experiment/json/v1"
)

// The errors of encoding/json would cost a second pass over every document.
var options = json.JoinOptions(v1.DefaultOptionsV1(), v1.ReportErrorsWithLegacySemantics(false))

// Encode returns the JSON of a value, which must hold only what JSON can.
func Encode[T any](value T) []byte {
	data, err := json.Marshal(value, options)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode reads JSON into a value. After an error, the value is partly filled.
func Decode[T any](data []byte, into *T) error { return json.Unmarshal(data, into, options) }
