// Package clock tells the time: real, sped up for a sandbox, or virtual.
package clock

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A Clock tells the time and converts waits on it to real ones.
type Clock interface {
	Now() time.Time
	// Real returns how long d on this clock takes in real time.
	Real(d time.Duration) time.Duration
}

// System is the machine's own clock.
type System struct{}

// Now implements [Clock].
func (System) Now() time.Time { return time.Now().UTC() }

// Real implements [Clock].
func (System) Real(d time.Duration) time.Duration { return d }

// Scaled runs Speed times as fast as real time, and agrees with it at Start.
// Processes that share the two values share the clock.
type Scaled struct {
	Speed float64
	Start time.Time
}

// ParseScaled reads SPEED@START, with START in Unix seconds.
func ParseScaled(text string) (Scaled, error) {
	speedText, startText, _ := strings.Cut(text, "@")
	speed, speedErr := strconv.ParseFloat(speedText, 64)
	start, startErr := strconv.ParseFloat(startText, 64)
	if speedErr != nil || startErr != nil || !positive(speed) || !positive(start) {
		return Scaled{}, fmt.Errorf("%q is not SPEED@START, such as 20@1798761600", text)
	}
	return Scaled{Speed: speed, Start: time.UnixMilli(int64(start * 1000)).UTC()}, nil
}

func positive(f float64) bool { return f > 0 && !math.IsInf(f, 0) }

// Now implements [Clock].
func (s Scaled) Now() time.Time {
	return s.Start.Add(time.Duration(float64(time.Since(s.Start)) * s.Speed)).UTC()
}

// Real implements [Clock].
func (s Scaled) Real(d time.Duration) time.Duration { return time.Duration(float64(d) / s.Speed) }

// String returns the form that [ParseScaled] reads.
func (s Scaled) String() string {
	start := float64(s.Start.UnixMilli()) / 1000
	return strconv.FormatFloat(s.Speed, 'f', -1, 64) + "@" + strconv.FormatFloat(start, 'f', -1, 64)
}

// Virtual moves only when it is told to.
type Virtual struct {
	mu  sync.Mutex
	now time.Time
}

// NewVirtual returns a clock that stands at start.
func NewVirtual(start time.Time) *Virtual { return &Virtual{now: start.UTC()} }

// Now implements [Clock].
func (v *Virtual) Now() time.Time {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.now
}

// Real implements [Clock]: a virtual wait takes no time.
func (*Virtual) Real(time.Duration) time.Duration { return 0 }

// AdvanceTo moves the clock to t, unless it is already later.
func (v *Virtual) AdvanceTo(t time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if t.After(v.now) {
		v.now = t.UTC()
	}
}
