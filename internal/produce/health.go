package produce

import "time"

// health is what the machine has learned of the summarizer.
type health struct {
	// unanswered counts the latest flights in a row that got no reply, and
	// fruitless those that got no summary.
	unanswered, fruitless int
	// pauses counts the pauses since the last summary.
	pauses int
	// Until pausedUntil work is dropped; until heldUntil it waits.
	pausedUntil, heldUntil time.Time
	// strays counts abandoned summarizer calls that have not returned.
	strays int
}

func (m *machine) paused() bool {
	return m.now.Before(m.health.pausedUntil) || m.health.strays >= straysMax
}

// probing reports whether the summarizer has yet to prove itself after a pause.
func (m *machine) probing() bool { return m.health.pauses > 0 }

// slots returns how many flights may run now.
func (m *machine) slots() int {
	switch {
	case m.now.Before(m.health.heldUntil):
		return 0
	case m.probing():
		return 1
	default:
		return m.config.Concurrency
	}
}

// hold obeys a summarizer that asks for a rest. Nobody should wait through a long one.
func (m *machine) hold(rest time.Duration) {
	if rest <= 0 {
		return
	}
	h := &m.health
	h.heldUntil = later(h.heldUntil, m.now.Add(rest))
	if rest >= m.config.Deadline {
		h.pausedUntil = later(h.pausedUntil, h.heldUntil)
	}
}

// strike counts a failed flight, and pauses after too many.
func (m *machine) strike(outcome Outcome) {
	h := &m.health
	h.fruitless++
	if h.unanswered++; outcome == Rejected {
		h.unanswered = 0
	}
	if !m.paused() && max(h.unanswered, h.fruitless/rejectionPatience) >= m.config.Patience {
		h.pausedUntil = m.now.Add(doubled(pauseDelay, h.pauses, pauseDelayMax))
		h.pauses++
	}
}

// revive notes that the summarizer works.
func (m *machine) revive() {
	m.health.unanswered, m.health.fruitless, m.health.pauses = 0, 0, 0
}
