package scheduler

import "time"

// Pace mirrors the token bucket that Azure keeps for the run's polls, so that
// the run waits before Azure has to throttle it.
type Pace struct {
	Tokens float64   `json:"tokens"`
	At     time.Time `json:"at"`
	// Cost is the tokens that the last poll took.
	Cost   int           `json:"cost"`
	Burst  int           `json:"burst"`
	Refill time.Duration `json:"refill"`
}

// reservedShare is the share of the bucket that a run leaves to everyone else, such as
// a person running `azroll plan`.
const reservedShare = 0.2

// spend takes what a poll cost out of the bucket.
func (p *Pace) spend(reads Reads, now time.Time) {
	if reads.Spent == 0 {
		return
	}
	if n := reads.Sharers; n > 1 && reads.SharedBurst > 0 {
		// The runs share only part of the subscription's limit. The rest is for runs that are starting.
		reads.Burst = min(reads.Burst, max(1, reads.SharedBurst/2/n))
		reads.Refill = max(reads.Refill, reads.SharedRefill*time.Duration(n)*3/2)
	}
	tokens := float64(reads.Burst)
	if !p.At.IsZero() {
		tokens = min(tokens, p.Tokens+float64(now.Sub(p.At))/float64(reads.Refill))
	}
	tokens -= float64(reads.Spent)
	if reads.Left >= 0 {
		tokens = min(tokens, float64(reads.Left)+1) // Azure rounds down.
	}
	*p = Pace{Tokens: tokens, At: now, Cost: reads.Spent, Burst: reads.Burst, Refill: reads.Refill}
}

// soonest is when the run may poll if it knows that there is something to see.
func (p Pace) soonest(now time.Time) time.Time { return later(now, p.when(reservedShare)) }

// routine is when to poll for something that could happen at any moment. It
// keeps tokens back for the polls that cannot wait.
func (p Pace) routine(now time.Time) time.Time {
	const quickest = 2 * time.Second
	sustained := now.Add(time.Duration(p.Cost) * p.Refill)
	if plenty := p.when(2.5 * reservedShare); plenty.Before(sustained) {
		return later(now.Add(quickest), plenty)
	}
	return later(later(now.Add(quickest), sustained), p.when(1.5*reservedShare))
}

// steady is when to poll without using up any of the bucket.
func (p Pace) steady(now time.Time) time.Time {
	return later(p.routine(now), now.Add(time.Duration(p.Cost)*p.Refill))
}

// when returns the time at which a poll would leave that share of the bucket.
func (p Pace) when(share float64) time.Time {
	need := min(float64(p.Burst), share*float64(p.Burst)+float64(p.Cost))
	return p.At.Add(time.Duration((need - p.Tokens) * float64(p.Refill)))
}
