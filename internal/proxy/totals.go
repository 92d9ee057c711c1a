package proxy

import "sync"

// Totals say what a server has done since it started, for all its tenants.
type Totals struct {
	// Requests counts all that were meant for an upstream, and Views the views that were sent.
	Requests, Views  int
	Refolds, Recalls int
	// SummaryCalls counts those that an upstream billed.
	SummaryCalls int
	// ViewTokens is the size of those views, and HistoryTokens of what they stood for.
	ViewTokens, HistoryTokens int
}

type tally struct {
	mu     sync.Mutex
	totals Totals
}

func (t *tally) add(change func(*Totals)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.totals)
}

// Totals returns the server's, as they stand.
func (s *Server) Totals() Totals {
	t := &s.metrics.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.totals
}
