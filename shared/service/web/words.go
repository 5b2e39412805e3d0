package web

import (
	"regexp"
	"strings"
	"time"

	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/scheduler"
)

func words(s scheduler.State) string { return strings.ReplaceAll(string(s), "_", " ") }

// when writes times in UTC, so that people in different places read the same page.
func when(t time.Time) string { return t.UTC().Format("2 Jan 2006 15:04 UTC") }

// span writes the time between two moments, more roughly the longer it is.
func span(from, to time.Time) string {
	d, unit := max(0, to.Sub(from)), time.Second
	if d >= 10*time.Minute {
		unit = time.Minute
	}
	return request.Duration(d.Round(unit)).String()
}

var objectID = regexp.MustCompile(` \([0-9a-fA-F-]{36}\)$`)

// person drops the object ID from a verified caller's signature.
func person(by string) string { return objectID.ReplaceAllString(by, "") }
