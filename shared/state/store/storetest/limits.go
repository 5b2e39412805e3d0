package storetest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
	"github.com/azroll/azroll/shared/state/store/internal/pack"
)

func invalidCalls(p partition) {
	refused := func(want string, err error) {
		p.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			p.Errorf("got %v, want an error with %q", err, want)
		}
	}
	ctx, good := p.Context(), put("good", "", store.Absent)
	for _, key := range []string{"", "a/b", `a\b`, "a#", "a?", "it's", "a b", "a\n", "é", "%", "~", strings.Repeat("k", limits.MaxKey+1)} {
		refused("row key", p.try(good, put(key, "", store.Absent)))
		refused("partition key", p.store.Commit(ctx, key, good))
		_, err := p.store.Get(ctx, p.name, key)
		refused("row key", err)
		_, err = p.store.List(ctx, key, "")
		refused("partition key", err)
	}
	_, err := p.store.List(ctx, p.name, "it's")
	refused("row key", err)
	refused("twice", p.try(good, good))
	refused("exact version", p.try(good, remove("a", store.Any)))
	refused("exact version", p.try(good, remove("a", store.Absent)))
	p.wantRows("")
}

func sizeLimits(p partition) {
	largest := Noise(1, limits.MaxRecord-pack.Overhead)
	many := make([]store.Write, limits.MaxOperations+1)
	for i := range many {
		many[i] = put(fmt.Sprint("row", i), "", store.Any)
	}
	p.commit(store.ErrTooLarge, many...)
	p.commit(store.ErrTooLarge, append(many[2:], store.Write{Row: "a", Value: largest})...)
	p.commit(store.ErrTooLarge, store.Write{Row: "a", Value: Noise(1, limits.MaxRecord)})
	p.commit(store.ErrTooLarge, store.Write{Row: "a", Value: make([]byte, pack.MaxValue+1)})
	p.commit(store.ErrTooLarge, store.Write{Row: "a", Value: largest}, store.Write{Row: "b", Value: Noise(2, 300<<10)})
	p.wantRows("")

	key := strings.Repeat(":", limits.MaxKey)
	p.name = key
	for _, value := range [][]byte{make([]byte, pack.MaxValue), largest} {
		p.commit(nil, store.Write{Row: key, Value: value, If: store.Any})
		p.wantValue(key, value)
	}
	// A full commit may also replace a large value.
	p.commit(nil, append(many[2:], put(key, "small", p.wantRows("", key)[0].Version))...)
	p.wantValue(key, []byte("small"))

	// The fullest commit, with the longest keys.
	for i := range many {
		many[i] = store.Write{Row: fmt.Sprintf("%s%03d", key[3:], i), Value: Noise(byte(i), 26<<10+800)}
	}
	p.commit(nil, many[1:]...)
}

func largeRuns(p partition) {
	version := store.Absent
	for _, underWay := range []int{200, 1000, 0} {
		run := LargeRun(underWay)
		p.Logf("with %d operations under way: %d KiB, stored in %d KiB of %d", underWay, len(run)>>10, len(pack.Encode(run))>>10, limits.MaxRecord>>10)
		p.commit(nil, store.Write{Row: "run", Value: run, If: version}, put(fmt.Sprint("event:", underWay), "saved", store.Absent))
		p.wantValue("run", run)
		version = p.wantRows("run", "run")[0].Version
	}
}

// LargeRun returns JSON in the shape of a run of 1,000 instances, with 64 KB of
// custom data and old and new user data. The first underWay instances each have
// an operation URL with a 3 KB signature. All of that data is random.
func LargeRun(underWay int) []byte {
	source := rand.NewChaCha8([32]byte{})
	random := func(size int) []byte {
		data := make([]byte, size)
		_, _ = source.Read(data) // It never fails.
		return data
	}
	type instance struct {
		Name, VMID, State, Operation string
		Zone                         int
		Deadline                     time.Time
	}
	run := struct {
		CustomData, OldUserData, NewUserData []byte
		Instances                            []instance
	}{CustomData: random(64 << 10), OldUserData: random(64 << 10), NewUserData: random(64 << 10)}
	for i := range 1000 {
		unit := instance{
			Name: fmt.Sprint("web_", i), VMID: fmt.Sprintf("%x", random(16)), State: "reimaging", Zone: i%3 + 1,
			Deadline: time.Unix(1_800_000_000, int64(source.Uint64()>>20)).UTC(),
		}
		if i < underWay {
			unit.Operation = fmt.Sprintf("https://management.azure.com/subscriptions/0/providers/Microsoft.Compute/locations/westeurope/operations/%x?s=%s",
				random(16), base64.RawURLEncoding.EncodeToString(random(3 << 10))[:3<<10])
		}
		run.Instances = append(run.Instances, unit)
	}
	body, _ := json.Marshal(run) // These types always marshal.
	return body
}
