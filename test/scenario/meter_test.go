//go:build unix

package scenario

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/azroll/azroll/infra/sandbox/rehearsal"
)

// An expense is CPU time, and the megabytes allocated in it.
type expense struct {
	cpu time.Duration
	mb  float64
}

func (c expense) plus(d expense) expense  { return expense{c.cpu + d.cpu, c.mb + d.mb} }
func (c expense) minus(d expense) expense { return expense{c.cpu - d.cpu, c.mb - d.mb} }

// spent is what the process has cost so far.
func spent() expense {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	return expense{time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), megabytes("/gc/heap/allocs:bytes")}
}

func megabytes(metric string) float64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / (1 << 20)
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // The first only empties the pools.
	return megabytes("/gc/heap/live:bytes")
}

// A meter adds up azroll's own cost, a step at a time. It leaves out the
// simulator's, and collects garbage only between steps, since most of what a
// collection has to trace is the simulator's too.
type meter struct {
	b           *testing.B
	world       *rehearsal.World // nil for a job that needs no Azure
	since       time.Time
	steps       int
	total, most expense
	// began is the process's cost at the start of the step, plus the simulator's since.
	began     expense
	collected float64
	stop      func()
}

func newMeter(b *testing.B, w *rehearsal.World) *meter {
	threads, percent := runtime.GOMAXPROCS(1), debug.SetGCPercent(-1)
	m := &meter{b: b, world: w, stop: func() {
		runtime.GOMAXPROCS(threads)
		debug.SetGCPercent(percent)
	}}
	b.Cleanup(m.stop)
	if w != nil {
		m.since = w.Clock.Now()
		var oneAtATime sync.Mutex
		w.Hook = func(c rehearsal.Call, do func() error) error {
			if c.Kind == rehearsal.AzureCall {
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				defer func(before expense) { m.began = m.began.plus(spent().minus(before)) }(spent())
			}
			return do()
		}
	}
	return m
}

func (m *meter) begin() {
	if now := spent(); now.mb-m.collected > 256 {
		runtime.GC()
		m.collected = now.mb
	}
	m.began = spent()
}

func (m *meter) end() {
	step := spent().minus(m.began)
	m.steps, m.total = m.steps+1, m.total.plus(step)
	m.most = expense{max(m.most.cpu, step.cpu), max(m.most.mb, step.mb)}
}

// do measures one command.
func (m *meter) do(command func() error) {
	m.begin()
	err := command()
	m.end()
	must(m.b, err)
}

// runUntil measures each message and each tick of the timer.
func (m *meter) runUntil(done func() bool) {
	m.begin()
	must(m.b, m.world.RunUntil(m.b.Context(), func() (bool, error) {
		m.end()
		defer m.begin()
		return done(), nil
	}))
}

// report gives as the peak all that the largest step allocated, freed or not,
// on top of what the engine keeps between steps.
func (m *meter) report() {
	defer m.stop()
	var kept float64
	if m.world != nil {
		m.b.ReportMetric(m.world.Clock.Now().Sub(m.since).Seconds(), "simulated-s")
		kept = liveHeap()
		must(m.b, m.world.Restart())
		kept = max(0, kept-liveHeap())
		runtime.KeepAlive(m.world)
	}
	m.b.ReportMetric(0, "ns/op")
	m.b.ReportMetric(float64(m.steps), "steps")
	m.b.ReportMetric(m.total.cpu.Seconds()*1000, "cpu-ms")
	m.b.ReportMetric(m.most.cpu.Seconds()*1000, "step-ms")
	m.b.ReportMetric(m.total.mb, "allocated-MB")
	m.b.ReportMetric(m.most.mb+kept, "peak-MB")
}
