package replay

import (
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/message"
)

// Prices are a provider's for input.
type Prices struct {
	// Input is for a million tokens.
	Input float64 `json:"input"`
	// CacheWrite and CacheRead are multiples of Input.
	CacheWrite float64 `json:"cache_write"`
	CacheRead  float64 `json:"cache_read"`
}

// Cost returns the price of that many tokens written to the cache, and read from it.
func (p Prices) Cost(written, read int) float64 {
	return p.Input * (float64(written)*p.CacheWrite + float64(read)*p.CacheRead) / 1e6
}

// Figures sum up a series of views. They assume an ideal prefix cache: one that
// never expires, and serves all that a request shares with the one before it.
type Figures struct {
	Budget int `json:"budget"`
	Steps  int `json:"steps"`
	// Refolds counts the views that were not the last one with more at its end.
	Refolds int `json:"refolds"`
	// HistoryTokens is the size of the last request unfolded, and PeakTokens that of the largest view.
	HistoryTokens int `json:"history_tokens"`
	PeakTokens    int `json:"peak_tokens"`
	// OverBudget counts the steps whose history was over the budget.
	OverBudget int `json:"steps_over_budget"`
	// Fill is the mean size of their views, as a share of the budget.
	Fill float64 `json:"fill"`
	// Amplification is the tokens written to the cache over HistoryTokens. Appending forever gives 1.
	Amplification float64 `json:"amplification"`
	CacheWritten  int     `json:"cache_written"`
	CacheRead     int     `json:"cache_read"`
	Cost          float64 `json:"cost"`
	// CostUnfolded is that of sending the whole history each time, as if it fitted.
	CostUnfolded float64 `json:"cost_unfolded"`
}

// A Meter takes the views of one growing conversation in order.
type Meter struct {
	figures Figures
	prices  Prices
	fixed   int

	previous     []*message.Message
	seen         int
	filled       int
	unfoldedRead int
}

// NewMeter returns a Meter for requests that begin with that preamble.
func NewMeter(budget int, preamble []*message.Message, prices Prices) *Meter {
	return &Meter{figures: Figures{Budget: budget}, prices: prices, fixed: message.Tokens(preamble)}
}

// Add takes the view that stood for a history.
func (m *Meter) Add(history, view []*message.Message) {
	f := &m.figures
	size, cached := m.fixed+message.Tokens(view), 0
	m.unfoldedRead += f.HistoryTokens
	if f.Steps == 0 {
		f.HistoryTokens = m.fixed
	} else {
		shared, whole := fold.SharedTokens(m.previous, view)
		if cached = m.fixed + shared; !whole {
			f.Refolds++
		}
	}
	f.Steps++
	f.HistoryTokens += message.Tokens(history[m.seen:])
	f.PeakTokens = max(f.PeakTokens, size)
	f.CacheWritten += size - cached
	f.CacheRead += cached
	if f.HistoryTokens > f.Budget {
		f.OverBudget++
		m.filled += size
	}
	m.previous, m.seen = view, len(history)
}

// Figures returns the figures so far.
func (m *Meter) Figures() Figures {
	f := m.figures
	f.Fill = float64(m.filled) / float64(max(f.OverBudget, 1)) / float64(f.Budget)
	f.Amplification = float64(f.CacheWritten) / float64(max(f.HistoryTokens, 1))
	f.Cost, f.CostUnfolded = m.prices.Cost(f.CacheWritten, f.CacheRead), m.prices.Cost(f.HistoryTokens, m.unfoldedRead)
	return f
}
