package clock_test

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/azroll/azroll/shared/base/clock"
)

func TestAWaitOfRealLengthTakesThatLongOnTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, clk := range []clock.Clock{
			clock.System{},
			clock.Scaled{Speed: 20, Start: time.Now().Add(-time.Minute)},
			clock.Scaled{Speed: 0.5, Start: time.Now()},
		} {
			before := clk.Now()
			time.Sleep(clk.Real(time.Hour))
			if got := clk.Now().Sub(before); got != time.Hour || before.Location() != time.UTC {
				t.Errorf("%v: %v passed, in %v", clk, got, before.Location())
			}
		}
	})
}

func TestScaledSurvivesItsTextForm(t *testing.T) {
	for _, base := range []int64{1_798_761_600_000, 2_200_000_000_000} {
		for millis := range int64(1000) {
			want := clock.Scaled{Speed: 12.5, Start: time.UnixMilli(base + millis).UTC()}
			if got, err := clock.ParseScaled(want.String()); err != nil || got != want {
				t.Fatalf("%v came back as %v, %v", want, got, err)
			}
		}
	}
}

func TestParseScaledRefuses(t *testing.T) {
	for _, text := range []string{"", "20", "20@", "@1", "0@1", "-1@1", "fast@1", "NaN@1", "Inf@1", "1@-1", "1@1@1"} {
		if _, err := clock.ParseScaled(text); err == nil || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("%q: got %v, want an error that quotes it", text, err)
		}
	}
}

func TestVirtualMovesOnlyForwardsAndWhenTold(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	clk := clock.NewVirtual(start)
	clk.AdvanceTo(start.Add(time.Hour))
	clk.AdvanceTo(start)
	if got := clk.Now().Sub(start); got != time.Hour || clk.Real(time.Hour) != 0 {
		t.Errorf("the clock moved by %v, and an hour takes %v", got, clk.Real(time.Hour))
	}
}
