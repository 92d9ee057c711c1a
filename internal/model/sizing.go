package model

import (
	"math"
	"time"

	"github.com/pleat/pleat/internal/store"
)

// A Sizing converts between pleat's counts and a provider's for one step.
type Sizing struct {
	// Budget is in the provider's tokens.
	Budget int
	// Window is the room for input that an overflow stated, or 0.
	Window int
	// Stated is the requested budget in uncalibrated tokens. Learned is less
	// where other requests have overflowed, or the last one was an outlier.
	Stated, Learned int

	scale, offset float64
}

// Sizing anchors on the usage of the conversation's last call, which is zero if
// there was none, and so scales only what has changed since.
func (m *Counter) Sizing(budget int, last Call, now time.Time) Sizing {
	m.mu.Lock()
	c := m.calibration
	m.mu.Unlock()

	s := Sizing{scale: c.scale(), Budget: budget}
	anchored := last.Counted > 0 && !understated(last.Counted, last.Outcome.Input)
	if anchored {
		// A server that truncates in silence reports too little, so this is trusted only so far.
		s.offset = max(float64(last.Outcome.Input)-s.scale*float64(last.Counted), -float64(budget)/maxWidening)
	}
	uncalibrated := func(limit int) int {
		room := float64(limit)
		if c.Counted > 0 {
			room *= 1 - margin
		}
		counted := (room - s.offset) / s.scale
		if s.offset > 0 {
			// What made the last step cost more than expected shrinks with the view.
			counted = max(counted, room*float64(last.Counted)/float64(last.Outcome.Input))
		}
		return int(min(counted, math.MaxInt32))
	}

	s.Stated = uncalibrated(budget)
	s.Learned = s.Stated
	if anchored && outlier(last.Counted, last.Outcome.Input) {
		// A refused request is never reported on, so nothing would correct the figure.
		s.Stated = int(min(float64(budget)*(1-margin)/s.scale, math.MaxInt32))
	}
	if now.Sub(c.WindowAt) < overflowLifetime {
		s.Window = c.Window
	}
	if s.Window > 0 && s.Window < budget {
		s.Budget = c.Window
		s.Learned = uncalibrated(c.Window)
	}
	if c.Guess > 0 && now.Sub(c.GuessAt) < guessLifetime {
		s.Learned = min(s.Learned, c.Guess)
	}
	if last.Outcome.Refusal == store.TooLong && now.Sub(last.At) < RefusalLifetime {
		s.Learned = min(s.Learned, int(float64(last.Counted)*backOff))
		s.Stated = s.Learned
	}
	return s
}

// Tokens predicts the provider's count of a whole request.
func (s Sizing) Tokens(counted int) int {
	return max(int(math.Round(s.scale*float64(counted)+s.offset)), int(float64(counted)*minScale))
}

// Scaled is the provider's count of a part of one.
func (s Sizing) Scaled(counted int) float64 { return s.scale * float64(counted) }
