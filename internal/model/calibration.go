package model

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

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

	// A server can be restarted with another window, so what overflows taught does not last.
	overflowLifetime = 24 * time.Hour
	guessLifetime    = time.Hour
	// RefusalLifetime is how long an overflow holds down its own conversation.
	RefusalLifetime = 10 * time.Minute
)

// A calibration is what is known of one model. It is stored as JSON.
type calibration struct {
	// Reported and Counted are decaying sums of the provider's counts and pleat's for the same requests.
	Reported float64 `json:"reported"`
	Counted  float64 `json:"counted"`
	// Window is the room for input that an overflow stated, in the provider's tokens.
	Window   int       `json:"window,omitzero"`
	WindowAt time.Time `json:"window_at,omitzero"`
	// Guess is a size to keep under after an overflow that stated none. Accepted
	// is the largest that went through. Both are in uncalibrated tokens.
	Guess    int       `json:"guess,omitzero"`
	GuessAt  time.Time `json:"guess_at,omitzero"`
	Accepted int       `json:"accepted,omitzero"`
}

// outlier reports whether a count is more than any tokenizer explains. Its request
// held something that pleat underpriced, or else the server is mistaken.
func outlier(counted, reported int) bool {
	return float64(reported) > maxScale*float64(counted)+priorTokens
}

func (c *calibration) observe(counted, reported int) {
	if reported > 0 && !outlier(counted, reported) {
		c.Counted = c.Counted*decay + float64(counted)
		c.Reported = c.Reported*decay + float64(reported)
	}
}

func (c *calibration) scale() float64 {
	return min(max((c.Reported+priorTokens)/(c.Counted+priorTokens), minScale), maxScale)
}

// understated reports whether a count is less than any tokenizer explains. Its
// server truncated the request, left out what it had cached, or does not count.
func understated(counted, reported int) bool { return float64(reported) < minScale*float64(counted) }

// Calibrations keeps a tenant's Counters. It is safe for concurrent use.
type Calibrations struct {
	store store.Store
	known *lru.Cache[string, *Counter]
}

// NewCalibrations returns the Calibrations that a store holds.
func NewCalibrations(s store.Store) *Calibrations {
	return &Calibrations{s, newCache[string, *Counter]()}
}

// A Counter learns how one model counts, and what it takes. It is safe for concurrent use.
type Counter struct {
	name        string
	mu          sync.Mutex
	calibration calibration
}

// Counter returns the Counter of a model.
func (cs *Calibrations) Counter(ctx context.Context, name string) (*Counter, error) {
	if m, ok := cs.known.Get(name); ok {
		return m, nil
	}
	m := &Counter{name: name}
	record, err := cs.store.Calibration(ctx, name)
	if err == nil {
		err = json.Unmarshal(record.Data, &m.calibration)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("reading the calibration of model %q: %w", name, err)
	}
	if earlier, ok, _ := cs.known.PeekOrAdd(name, m); ok {
		return earlier, nil
	}
	return m, nil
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
}

// Learn takes in a call, and returns the calibration to store.
func (m *Counter) Learn(call Call) (*store.Calibration, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch call.Outcome.Refusal {
	case store.NotRefused:
		m.calibration.accepted(call)
	case store.TooLong:
		m.calibration.overflowed(call)
	case store.StaleThinking:
	}
	data, err := json.Marshal(&m.calibration)
	return &store.Calibration{Model: m.name, Data: data}, err
}

func (c *calibration) accepted(call Call) {
	reported := call.Outcome.Input
	if reported > 0 && understated(call.Counted, reported) {
		// That also casts doubt on its earlier figures, where they were low.
		reported = int(max(c.scale(), 1) * float64(call.Counted))
	}
	c.observe(call.Counted, reported)
	c.Accepted = max(c.Accepted, call.Counted)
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
