package scheduler

import (
	"time"

	"github.com/azroll/azroll/shared/request"
)

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Earliest returns the earlier of two times, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func formatDuration(d time.Duration) string { return request.Duration(d).String() }

func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
