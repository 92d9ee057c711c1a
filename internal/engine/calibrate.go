package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/fold"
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

	// A server can be restarted with another window, so what overflows taught does not last.
	windowLifetime  = 24 * time.Hour
	guessLifetime   = time.Hour
	refusalLifetime = 10 * time.Minute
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
		c.Counted, c.Reported = c.Counted*decay+float64(counted), c.Reported*decay+float64(reported)
	}
}

func (c *calibration) scale() float64 {
	return min(max((c.Reported+priorTokens)/(c.Counted+priorTokens), minScale), maxScale)
}

// understated reports whether a count is less than any tokenizer explains. Its
// server truncated the request, left out what it had cached, or does not count.
func understated(counted, reported int) bool { return float64(reported) < minScale*float64(counted) }

type model struct {
	mu sync.Mutex
	calibration
}

func (e *Engine) model(ctx context.Context, name string) (*model, error) {
	if m, ok := e.models.Get(name); ok {
		return m, nil
	}
	m := &model{}
	record, err := e.store.Calibration(ctx, name)
	if err == nil {
		err = json.Unmarshal(record.Data, &m.calibration)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("reading the calibration of model %q: %w", name, err)
	}
	if earlier, ok, _ := e.models.PeekOrAdd(name, m); ok {
		return earlier, nil
	}
	return m, nil
}

// A gauge converts between pleat's counts and a provider's for one step.
type gauge struct {
	scale, offset float64
	// budget is in the provider's tokens.
	budget int
	// window is the room for input that an overflow stated, or 0.
	window int
	// stated is the requested budget in uncalibrated tokens. learned is less
	// where other requests have overflowed, or the last one was an outlier.
	stated, learned int
}

// gauge anchors on the usage of the conversation's last step, which may be nil,
// and so scales only what has changed since.
func (m *model) gauge(budget int, last *Step, now time.Time) gauge {
	m.mu.Lock()
	c := m.calibration
	m.mu.Unlock()

	g := gauge{scale: c.scale(), budget: budget}
	anchored := last != nil && last.Counted > 0 && !understated(last.Counted, last.Outcome.Input)
	if anchored {
		// A server that truncates in silence reports too little, so this is trusted only so far.
		g.offset = max(float64(last.Outcome.Input)-g.scale*float64(last.Counted), -float64(budget)/10)
	}
	uncalibrated := func(limit int) int {
		room := float64(limit)
		if c.Counted > 0 {
			room *= 1 - margin
		}
		counted := (room - g.offset) / g.scale
		if g.offset > 0 {
			// What made the last step cost more than expected shrinks with the view.
			counted = max(counted, room*float64(last.Counted)/float64(last.Outcome.Input))
		}
		return int(min(counted, math.MaxInt32))
	}

	g.stated = uncalibrated(budget)
	g.learned = g.stated
	if anchored && outlier(last.Counted, last.Outcome.Input) {
		// A refused request is never reported on, so nothing would correct the figure.
		g.stated = int(min(float64(budget)*(1-margin)/g.scale, math.MaxInt32))
	}
	if now.Sub(c.WindowAt) < windowLifetime {
		g.window = c.Window
	}
	if g.window > 0 && g.window < budget {
		g.budget, g.learned = c.Window, uncalibrated(c.Window)
	}
	if c.Guess > 0 && now.Sub(c.GuessAt) < guessLifetime {
		g.learned = min(g.learned, c.Guess)
	}
	if last != nil && last.Outcome.Refusal == store.TooLong && now.Sub(last.At) < refusalLifetime {
		g.learned = min(g.learned, int(float64(last.Counted)*backOff))
		g.stated = g.learned
	}
	return g
}

// tokens predicts the provider's count.
func (g gauge) tokens(counted int) int {
	return max(int(math.Round(g.scale*float64(counted)+g.offset)), int(float64(counted)*minScale))
}

// explain restates a refusal in the provider's tokens, which is what the user set.
func (g gauge) explain(e *fold.TooLargeError) error {
	scaled := func(counted int) int { return int(math.Ceil(g.scale * float64(counted))) }
	return &fold.TooLargeError{Needed: scaled(e.Needed), Fixed: scaled(e.Fixed), Budget: min(g.budget, int(g.scale*float64(e.Budget)))}
}

// Usage is what a provider reported for a request.
type Usage struct {
	// Input includes CacheRead and CacheWrite. It is 0 if the provider's figure does not measure the request.
	Input, CacheRead, CacheWrite, Output int
}

// Report records a view's usage, and calibrates its model.
func (e *Engine) Report(ctx context.Context, v *View, u Usage) error {
	outcome := store.Outcome{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output}
	return e.settle(ctx, v, outcome, func(c *calibration) {
		reported := u.Input
		if reported > 0 && understated(v.counted, reported) {
			// That also casts doubt on its earlier figures, where they were low.
			reported = int(max(c.scale(), 1) * float64(v.counted))
		}
		c.observe(v.counted, reported)
		c.Accepted = max(c.Accepted, v.counted)
	})
}

// NotTokens is the limit of an overflow of something else, such as bytes, which
// says nothing of the model's window.
const NotTokens = -1

// Overflowed records that the provider called a view too long, so that the next
// Fold of that request gives a smaller one. The view's size and the room for
// input are each 0 if the provider did not state them.
func (e *Engine) Overflowed(ctx context.Context, v *View, tokens, limit int) error {
	return e.settle(ctx, v, store.Outcome{Refusal: store.TooLong, Input: tokens}, func(c *calibration) {
		c.observe(v.counted, tokens)
		guess := int(float64(v.counted) * backOff)
		switch {
		case limit > 0:
			c.Window, c.WindowAt = limit, e.config.Now()
		case limit == NotTokens, c.Accepted > 2*v.counted:
			// This request held something that pleat underpriced. It says nothing of the window.
		default:
			if c.Accepted < v.counted {
				guess = max(guess, c.Accepted)
			}
			c.Guess, c.GuessAt = guess, e.config.Now()
		}
	})
}

// Unbind records that the provider called a view's thinking stale. The next
// Fold of that request, and all that follow it, drop the thinking so far.
func (e *Engine) Unbind(ctx context.Context, v *View) error {
	return e.settle(ctx, v, store.Outcome{Refusal: store.StaleThinking}, func(*calibration) {})
}

func (e *Engine) settle(ctx context.Context, v *View, outcome store.Outcome, learn func(*calibration)) error {
	if v.Step == (store.StepKey{}) {
		return nil
	}
	m, err := e.model(ctx, v.model)
	if err != nil {
		return err
	}
	m.mu.Lock()
	learn(&m.calibration)
	data, err := json.Marshal(&m.calibration)
	m.mu.Unlock()
	if err != nil {
		return err
	}
	return e.store.Settle(ctx, v.Step, outcome, &store.Calibration{Model: v.model, Data: data})
}
