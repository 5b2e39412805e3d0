// Package pack turns a value into the bytes that Table Storage holds: a byte
// that names the format, then the value, compressed if that makes it smaller.
package pack

import (
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// MaxValue is the largest value before compression. It bounds the memory
	// that reading one record can take.
	MaxValue = 32 << 20
	// Overhead is the most that Encode adds to a value.
	Overhead = 1

	// Below this size, compression saves less than it costs.
	smallValue = 1 << 10

	formatPlain = 0
	formatZstd  = 1
)

// The codecs are built on first use, so that a command which stores nothing
// large does not pay for their tables.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil,
			zstd.WithEncoderConcurrency(1),
			zstd.WithLowerEncoderMem(true),
			zstd.WithWindowSize(2<<20),
			// Base64 has no repeats, yet entropy coding saves a quarter of it.
			zstd.WithAllLitEntropyCompression(true)))
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxMemory(MaxValue)))
	})
)

// must is for constructors that fail only on invalid options.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Encode returns the stored form of value.
func Encode(value []byte) []byte {
	if len(value) >= smallValue {
		if packed := encoder().EncodeAll(value, []byte{formatZstd}); len(packed) <= len(value) {
			return packed
		}
	}
	return append([]byte{formatPlain}, value...)
}

// Decode undoes [Encode].
func Decode(packed []byte) ([]byte, error) {
	if len(packed) == 0 {
		return nil, errors.New("it holds no value")
	}
	switch format, body := packed[0], packed[1:]; format {
	case formatPlain:
		return body, nil
	case formatZstd:
		return decoder().DecodeAll(body, nil)
	default:
		return nil, fmt.Errorf("its format, %d, is unknown", format)
	}
}
