package pack_test

import (
	"bytes"
	"testing"

	"github.com/azroll/azroll/shared/state/store/internal/pack"
	"github.com/azroll/azroll/shared/state/store/storetest"
)

func TestDamageIsAnError(t *testing.T) {
	packed := pack.Encode(storetest.LargeRun(1))
	flipped := bytes.Clone(packed)
	flipped[len(flipped)/2] ^= 1
	for name, damaged := range map[string][]byte{
		"empty": nil, "unknown format": {9, 0}, "cut short": packed[:len(packed)/2], "flipped bit": flipped,
	} {
		if _, err := pack.Decode(damaged); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func BenchmarkEncodeLargeRun(b *testing.B) {
	run := storetest.LargeRun(200)
	b.SetBytes(int64(len(run)))
	for b.Loop() {
		pack.Encode(run)
	}
}
