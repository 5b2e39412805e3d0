package bench

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"testing"
)

var (
	seeds  = flag.Int("seeds", 0, "run the benchmark, on so many seeds")
	update = flag.Bool("update", false, "rewrite the figures in the docs")
)

const (
	pagePath  = "../../docs/performance.md"
	chartPath = "../../docs/images/performance.svg"
)

var parts = []struct {
	name string
	run  func(*race, *testing.T) finding
}{
	{"defaults", (*race).defaults},
	{"ideal", (*race).againstIdeal},
	{"rolling", (*race).againstRolling},
	{"bad", (*race).badReleases},
	{"pools", (*race).pools},
	{"cost", (*race).costs},
	{"cpu", (*race).ownTime},
}

// TestBench prints each part's table, and then their targets. A contender that
// does not do its work fails it, and a missed target does not. It is no Benchmark
// since only a test can have virtual time.
func TestBench(t *testing.T) {
	if *seeds < 1 {
		t.Skip("make bench runs this")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	r := newRace(*seeds)
	targets := table{{"Work", "Target", "Measured (worst seed)", "Verdict"}}
	var panels []panel
	var finished int
	for _, part := range parts {
		t.Run(part.name, func(t *testing.T) {
			f := part.run(r, t)
			if f.table != nil {
				publish(t, part.name, f.table, *update)
			}
			for _, g := range f.targets {
				targets.add(g.work, g.goal, g.measured, g.verdict.String())
			}
			panels, finished = append(panels, f.panels...), finished+1
		})
	}
	if finished == 0 {
		t.Fatal("no part ran to its end")
	}
	whole := *update && finished == len(parts)
	publish(t, "targets", targets, whole)
	if whole {
		must(t, os.WriteFile(chartPath, []byte(chart(panels)), 0o644))
	} else if *update {
		fmt.Println("The page's targets and chart are as they were, since they need every part.")
	}
}

func publish(t *testing.T, name string, figures table, rewrite bool) {
	fmt.Print(marker(name), figures, "\n")
	if !rewrite {
		return
	}
	old, err := os.ReadFile(pagePath)
	must(t, err)
	page, err := withTable(string(old), name, figures)
	must(t, err)
	must(t, os.WriteFile(pagePath, []byte(page), 0o644))
}
