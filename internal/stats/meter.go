package stats

import (
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/store"
)

// Usage is in the provider's tokens. Input includes CacheRead and CacheWrite.
type Usage struct {
	Calls      int `json:"calls"`
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
	Output     int `json:"output"`
}

// Figures sum up requests.
type Figures struct {
	// Replies are the calls that the agent asked for. Recall and Summaries are those that pleat added.
	Replies   Usage `json:"replies"`
	Recall    Usage `json:"recall"`
	Summaries Usage `json:"summaries"`
	// Estimated counts the replies whose usage was not reported, for which pleat's own count stands.
	Estimated int `json:"estimated"`
	Refolds   int `json:"refolds"`
	// Recalls counts the times that pleat gave the model folded text.
	Recalls int `json:"recalls"`
	// UnfoldedInput is what the replies' input would have been with the whole history.
	UnfoldedInput int `json:"unfolded_input"`
	// Cost is that of all input, and of the summaries' output. CostUnfolded is that of UnfoldedInput.
	Cost         float64 `json:"cost"`
	CostUnfolded float64 `json:"cost_unfolded"`
}

func (u *Usage) add(v Usage) {
	u.Calls += v.Calls
	u.Input += v.Input
	u.CacheRead += v.CacheRead
	u.CacheWrite += v.CacheWrite
	u.Output += v.Output
}

// Add adds g to f.
func (f *Figures) Add(g Figures) {
	f.Replies.add(g.Replies)
	f.Recall.add(g.Recall)
	f.Summaries.add(g.Summaries)
	f.Estimated += g.Estimated
	f.Refolds += g.Refolds
	f.Recalls += g.Recalls
	f.UnfoldedInput += g.UnfoldedInput
	f.Cost += g.Cost
	f.CostUnfolded += g.CostUnfolded
}

func usageOf(o store.Outcome) Usage {
	return Usage{Calls: 1, Input: o.Input, CacheRead: o.CacheRead, CacheWrite: o.CacheWrite, Output: o.Output}
}

func (p Prices) ofInput(u Usage) float64 {
	uncached := max(u.Input-u.CacheRead-u.CacheWrite, 0)
	return p.Cost(u.CacheWrite, u.CacheRead) + p.Input*float64(uncached)/1e6
}

// A request is what the figures need of a step, which may be older than its calls and then is zero.
type request struct {
	at      time.Time
	project string
	// live is unset for a step that no provider was sent.
	live, refolded, hasAsides bool
	// These are as in the engine.StepData.
	tokens, counted, shared, unfolded int
	outcome                           store.Outcome
	calls                             []store.Call
}

func (r *request) setStep(s *engine.Step) {
	*r = request{
		at: s.At, project: s.Project, outcome: s.Outcome, calls: r.calls,
		live: !s.Rehearsal && s.Compacted.IsZero(), refolded: s.Plan != "", hasAsides: s.HasAsides,
		tokens: s.Tokens, counted: s.Counted, shared: s.Shared, unfolded: s.Unfolded,
	}
}

func (r *request) called(purpose store.Purpose) bool {
	return slices.ContainsFunc(r.calls, func(c store.Call) bool { return c.Purpose == purpose })
}

// attempts returns the request's calls. A step of format 1, or one that its
// caller sent itself, has only its outcome.
func (r *request) attempts() []store.Call {
	if r.live && !r.called(store.Reply) {
		return append([]store.Call{{Purpose: store.Reply, At: r.at, Status: http.StatusOK, Outcome: r.outcome}}, r.calls...)
	}
	return r.calls
}

// Served reports whether a provider served a call, and so billed it.
func Served(c store.Call) bool {
	failed := c.Status/100 != 2 && c.Outcome == store.Outcome{}
	return !failed && c.Outcome.Refusal == store.NotRefused
}

// A Meter takes one conversation's requests in order.
type Meter struct {
	prices Prices
	// last is the latest reply's usage, and whole its unfolded input.
	last  Usage
	whole int
}

// NewMeter returns a Meter for the start of a conversation.
func NewMeter(prices Prices) *Meter { return &Meter{prices: prices} }

// Step yields each of a step's calls with its figures, which are zero unless it was
// served. A rehearsal is taken to have been sent.
func (m *Meter) Step(step *engine.Step, calls []store.Call) iter.Seq2[store.Call, Figures] {
	r := &request{calls: calls}
	r.setStep(step)
	r.live = true
	return m.measure(r)
}

func (m *Meter) measure(r *request) iter.Seq2[store.Call, Figures] {
	return func(yield func(store.Call, Figures) bool) {
		first := true
		// pleat's answers that came with the agent's own results took no further call.
		attached := r.hasAsides && !r.called(store.Recall)
		for _, call := range r.attempts() {
			u := usageOf(call.Outcome)
			f := Figures{Cost: m.prices.ofInput(u)}
			switch {
			case !Served(call):
				f = Figures{}
			case call.Purpose == store.Summary:
				f.Summaries = u
				f.Cost += m.prices.Input * m.prices.Output * float64(u.Output) / 1e6
			case call.Purpose == store.Recall:
				f.Recall, f.Recalls = u, 1
			default:
				f = m.reply(r, u, first && r.refolded)
				if first && attached {
					f.Recalls = 1
				}
				first = false
			}
			if !yield(call, f) {
				return
			}
		}
	}
}

func (m *Meter) reply(r *request, u Usage, refolded bool) Figures {
	var f Figures
	if u.Input == 0 {
		f.Estimated = 1
		u.Input, u.CacheRead, u.CacheWrite = r.tokens, r.shared, r.tokens-r.shared
	}
	if refolded {
		f.Refolds = 1
	}
	whole := m.unfold(r, u, refolded)
	f.Replies, f.UnfoldedInput = u, whole.Input
	f.Cost, f.CostUnfolded = m.prices.ofInput(u), m.prices.ofInput(whole)
	m.last, m.whole = u, whole.Input
	return f
}

// unfold returns the usage of the same request with its whole history. That
// meets the cache as the view did: warm, expired or absent. But it has no refolds.
func (m *Meter) unfold(r *request, u Usage, refolded bool) Usage {
	whole := u
	if r.unfolded == 0 || r.counted == 0 {
		return whole
	}
	// The history is scaled as the view was, so that the two agree while nothing is folded.
	whole.Input = int(float64(r.unfolded) / float64(r.counted) * float64(u.Input))
	folded := whole.Input - u.Input
	if folded <= 0 {
		return u
	}
	switch {
	case refolded && m.last.CacheRead+m.last.CacheWrite > 0:
		whole.CacheRead = min(m.whole, whole.Input)
		if u.CacheWrite > 0 {
			whole.CacheWrite = whole.Input - whole.CacheRead
		}
	case u.CacheRead > 0:
		whole.CacheRead += folded
		// What a clip has just cut out was not in the last request.
		if fresh := min(whole.CacheRead-m.whole, folded); m.whole > 0 && fresh > 0 {
			whole.CacheRead -= fresh
			if u.CacheWrite > 0 {
				whole.CacheWrite += fresh
			}
		}
	case u.CacheWrite > 0:
		whole.CacheWrite += folded
	}
	return whole
}
