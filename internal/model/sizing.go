package model

import (
	"cmp"
	"math"
	"time"

	"github.com/pleat/pleat/internal/store"
)

// A Sizing converts between pleat's counts and a provider's for one step.
type Sizing struct {
	// Budget is in the provider's tokens.
	Budget int
	// Window is the room for input that an overflow or truncation showed, or 0.
	Window int
	// Stated is the requested budget in uncalibrated tokens. Learned is less
	// where other requests have overflowed, or the last one was an outlier.
	Stated, Learned int
	// Cap is the lesson that lowers the budget most, or zero.
	Cap Cap

	scale, offset float64
	// ratio is the anchor's reported tokens for each counted one.
	ratio float64
}

// A Cap is a window that pleat has learned, as against one that it was given.
type Cap struct {
	// Tokens is the room for input, as the provider counts.
	Tokens int
	Until  time.Time
	// Truncates is set if the server showed it by dropping messages, and not by an overflow.
	Truncates bool
}

// learnedCap returns the lowest window that the server has shown lately, or zero.
func (c *calibration) learnedCap(now time.Time) (lowest Cap) {
	lifetime := overflowLifetime
	if c.Told > 0 {
		lifetime = guessLifetime // the server contradicts itself
	}
	if c.Window > 0 && now.Sub(c.WindowAt) < lifetime {
		lowest = Cap{Tokens: c.Window, Until: c.WindowAt.Add(lifetime)}
	}
	if room := InputRoom(c.level(now), 0); room > 0 && (lowest.Tokens == 0 || room < lowest.Tokens) {
		lowest = Cap{Tokens: room, Until: c.LevelAt.Add(guessLifetime), Truncates: true}
	}
	return lowest
}

// Sizing anchors on the usage of the conversation's last call, which is zero if
// there was none, and so scales only what has changed since.
func (m *Counter) Sizing(upstream Upstream, budget int, last Call, now time.Time) Sizing {
	m.mu.Lock()
	c := m.calibration.given(upstream.Told)
	m.mu.Unlock()

	learned := c.learnedCap(now)
	s := Sizing{scale: c.scale(), Budget: min(budget, cmp.Or(upstream.Room, budget)), Window: learned.Tokens}
	if learned.Tokens > 0 && learned.Tokens < s.Budget {
		s.Budget, s.Cap = learned.Tokens, learned
	}
	anchor := Reading{last.Counted, last.Outcome.Input}
	anchored := anchor.Counted > 0 && !understated(anchor.Counted, anchor.Reported) && !c.mayBeTruncated(anchor, now)
	if anchored {
		// A server that truncates in silence reports too little, so this is trusted only so far.
		s.offset = max(float64(anchor.Reported)-s.scale*float64(anchor.Counted), -float64(s.Budget)/maxWidening)
		s.ratio = float64(anchor.Reported) / float64(anchor.Counted)
	}
	uncalibrated := func(limit int) int {
		room := float64(limit)
		if c.Counted > 0 {
			room *= 1 - margin
		}
		counted := (room - s.offset) / s.scale
		if s.offset > 0 {
			// What made the last step cost more than expected shrinks with the view.
			counted = max(counted, room*float64(anchor.Counted)/float64(anchor.Reported))
		}
		return int(min(counted, math.MaxInt32))
	}

	s.Stated, s.Learned = uncalibrated(budget), uncalibrated(s.Budget)
	if anchored && outlier(anchor.Counted, anchor.Reported) {
		// A refused request is never reported on, so nothing would correct the figure.
		s.Stated = int(min(float64(budget)*(1-margin)/s.scale, math.MaxInt32))
	}
	if c.Guess > 0 && c.Guess < s.Learned && now.Sub(c.GuessAt) < guessLifetime {
		s.Learned = c.Guess
		s.Cap = Cap{Tokens: int(s.Scaled(c.Guess)), Until: c.GuessAt.Add(guessLifetime)}
	}
	if last.Outcome.Refusal == store.TooLong && now.Sub(last.At) < RefusalLifetime {
		s.Learned = min(s.Learned, int(float64(last.Counted)*backOff))
		s.Stated = s.Learned
	}
	return s
}

// Tokens predicts the provider's count of a whole request.
func (s Sizing) Tokens(counted int) int {
	tokens := s.scale*float64(counted) + s.offset
	if s.offset > 0 && tokens > float64(s.Budget) {
		// A view may have been fitted on the assumption that the offset shrinks with it.
		tokens = min(tokens, s.ratio*float64(counted))
	}
	return max(int(math.Round(tokens)), int(float64(counted)*minScale))
}

// Scaled is the provider's count of a part of one.
func (s Sizing) Scaled(counted int) float64 { return s.scale * float64(counted) }
