package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/azroll/azroll/shared/state/store"
	"github.com/azroll/azroll/shared/state/store/internal/limits"
)

// race runs count racers at once.
func (p partition) race(count int, racer func(id int) error) {
	p.Helper()
	var racers errgroup.Group
	for id := range count {
		racers.Go(func() error { return racer(id) })
	}
	if err := racers.Wait(); err != nil {
		p.Fatal(err)
	}
}

func racingCreators(p partition) {
	var winners, winner atomic.Int64
	p.race(8, func(id int) error {
		err := p.try(put("lock", fmt.Sprint(id), store.Absent))
		if errors.Is(err, store.ErrConflict) {
			return nil
		}
		winners.Add(1)
		winner.Store(int64(id))
		return err
	})
	if winners.Load() != 1 {
		p.Fatalf("%d writers created the row", winners.Load())
	}
	p.wantValue("lock", fmt.Append(nil, winner.Load()))
}

func racingWriters(p partition) {
	const writers, each = 4, 10
	p.commit(nil, put("tally", "", store.Absent))
	p.race(writers, func(int) error {
		for done := 0; done < each; {
			tally, err := p.store.Get(p.Context(), p.name, "tally")
			if err != nil {
				return err
			}
			err = p.try(put("tally", string(tally.Value)+"|", tally.Version))
			if err == nil {
				done++
			} else if !errors.Is(err, store.ErrConflict) {
				return err
			}
		}
		return nil
	})
	p.wantValue("tally", bytes.Repeat([]byte("|"), writers*each))
}

func racingOverwriters(p partition) {
	p.race(8, func(id int) error { return p.try(put("a", fmt.Sprint(id), store.Any)) })
	p.wantRows("", "a")
}

func noTornReads(p partition) {
	values := [2][]byte{Noise(1, limits.PartSize+1), Noise(2, limits.PartSize+2)}
	p.commit(nil, store.Write{Row: "a", Value: values[0]})
	var written atomic.Bool
	var writer errgroup.Group
	writer.Go(func() error {
		defer written.Store(true)
		var err error
		for i := 1; i <= 4 && err == nil; i++ {
			err = p.try(store.Write{Row: "a", Value: values[i%2], If: store.Any})
		}
		return err
	})
	for !written.Load() {
		if got := p.get("a").Value; !bytes.Equal(got, values[0]) && !bytes.Equal(got, values[1]) {
			p.Errorf("read %d bytes that nobody wrote", len(got))
		}
	}
	if err := writer.Wait(); err != nil {
		p.Fatal(err)
	}
}
