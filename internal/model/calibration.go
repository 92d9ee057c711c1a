package model

import (
	"time"

	"github.com/pleat/pleat/internal/store"
)

const (
	// priorTokens of evidence say that a model counts as pleat does, so that the
	// fixed overhead of a few small requests is not taken for a ratio.
	priorTokens = 2000
	// decay is how much of the earlier evidence each report keeps.
	decay = 0.9
	// No real tokenizer is further from o200k than this.
	minScale, maxScale = 0.5, 4.0
	// margin is left for the error in scaling what is new since the last report.
	margin = 0.02
	// backOff is what remains of a view's size after the provider calls it too long.
	backOff = 0.85
	// A low report widens a budget by at most one part in maxWidening.
	maxWidening = 10

	// A server can be restarted with another window, so what it taught does not last.
	overflowLifetime = 24 * time.Hour
	guessLifetime    = time.Hour
	// RefusalLifetime is how long an overflow holds down its own conversation.
	RefusalLifetime = 10 * time.Minute
)

// A calibration is what is known of one model at one upstream. It is stored as JSON.
type calibration struct {
	// Reported and Counted are decaying sums of the provider's counts and pleat's for the same requests.
	Reported float64 `json:"reported"`
	Counted  float64 `json:"counted"`
	// Told is the window that the upstream told while the rest was learned, or 0.
	Told int `json:"told,omitzero"`
	// Window is the room for input that an overflow stated, in the provider's tokens.
	Window   int       `json:"window,omitzero"`
	WindowAt time.Time `json:"window_at,omitzero"`
	// Guess is a size to keep under after an overflow that stated none. Accepted
	// is the largest that went through. Both are in uncalibrated tokens.
	Guess    int       `json:"guess,omitzero"`
	GuessAt  time.Time `json:"guess_at,omitzero"`
	Accepted int       `json:"accepted,omitzero"`
	// Level is the usage at which the server was found to truncate, in its tokens.
	Level   int       `json:"level,omitzero"`
	LevelAt time.Time `json:"level_at,omitzero"`
	// Plateaus are the conversations that may be showing such a level.
	Plateaus []plateau `json:"plateaus,omitempty"`
}

// outlier reports whether a count is more than any tokenizer explains. Its request
// held something that pleat underpriced, or else the server is mistaken.
func outlier(counted, reported int) bool {
	return float64(reported) > maxScale*float64(counted)+priorTokens
}

// understated reports whether a count is less than any tokenizer explains. Its
// server truncated the request, left out what it had cached, or does not count.
func understated(counted, reported int) bool { return float64(reported) < minScale*float64(counted) }

func (c *calibration) observe(counted, reported int) {
	if reported > 0 && !outlier(counted, reported) {
		c.Counted = c.Counted*decay + float64(counted)
		c.Reported = c.Reported*decay + float64(reported)
	}
}

func (c *calibration) scale() float64 {
	return min(max((c.Reported+priorTokens)/(c.Counted+priorTokens), minScale), maxScale)
}

// restart discards reports that may have been of truncated requests. Those only
// ever lower a scale, so it goes on from one of at least 1, with little weight.
func (c *calibration) restart(scale float64) {
	c.Counted = priorTokens
	c.Reported = 2*priorTokens*max(scale, 1) - priorTokens
}

// given returns the calibration for an upstream that now tells a window, or 0.
// A new one replaces all that was learned of the old.
func (c calibration) given(told int) calibration {
	if told == 0 || told == c.Told {
		return c
	}
	fresh := calibration{Reported: c.Reported, Counted: c.Counted, Told: told}
	if c.Accepted > told {
		fresh.restart(c.scale())
	}
	return fresh
}

// NotTokens is the limit of an overflow of something else, such as bytes, which
// says nothing of the model's window.
const NotTokens = -1

// A Call is a view that was sent, and what the provider made of it.
type Call struct {
	// Counted is the view's size in uncalibrated tokens.
	Counted int
	Outcome store.Outcome
	// Limit is the room for input that an overflow stated, or 0, or NotTokens.
	Limit int
	At    time.Time
	// Extends is the call whose view this one only added to, or zero.
	Extends Reading
}

// A Reading is the size of one request by pleat's count and by the provider's.
type Reading struct {
	Counted  int `json:"counted"`
	Reported int `json:"reported"`
}

// Reading returns a call's sizes. Reported is 0 unless the provider took and counted it.
func (c Call) Reading() Reading {
	if c.Outcome.Refusal != store.NotRefused {
		return Reading{}
	}
	return Reading{c.Counted, c.Outcome.Input}
}

func (c calibration) after(call Call, told int) calibration {
	c = c.given(told)
	switch call.Outcome.Refusal {
	case store.NotRefused:
		c.accepted(call)
	case store.TooLong:
		c.overflowed(call)
	case store.StaleThinking:
	}
	return c
}

func (c *calibration) accepted(call Call) {
	now := call.Reading()
	c.Accepted = max(c.Accepted, now.Counted)
	if now.Reported == 0 {
		return
	}
	c.watchForTruncation(call.Extends, now, call.At)
	switch {
	case understated(now.Counted, now.Reported):
		// That also casts doubt on its earlier figures, where they were low.
		if c.scale() < 1 {
			c.observe(now.Counted, now.Counted)
		}
	case !now.stalledSince(call.Extends) && !c.mayBeTruncated(now, call.At):
		c.observe(now.Counted, now.Reported)
	}
}

func (c *calibration) overflowed(call Call) {
	c.observe(call.Counted, call.Outcome.Input)
	switch {
	case call.Limit > 0:
		c.Window, c.WindowAt = call.Limit, call.At
	case call.Limit == NotTokens, c.Accepted > 2*call.Counted:
		// This request held something that pleat underpriced. It says nothing of the window.
	default:
		c.Guess, c.GuessAt = int(float64(call.Counted)*backOff), call.At
		if c.Accepted < call.Counted {
			c.Guess = max(c.Guess, c.Accepted)
		}
	}
}
