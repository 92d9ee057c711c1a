package main

import (
	"testing"

	"github.com/pleat/pleat/internal/proxy"
)

func TestDescribeRun(t *testing.T) {
	for want, totals := range map[string]proxy.Totals{
		"1 request reached pleat, and none had a conversation that it could fold.": {Requests: 1},
		"49 requests, 4 refolds, 1 recall; 1,600,000 tokens sent for 4,900,000 of unfolded history (33%).": {
			Requests: 50, Views: 49, Refolds: 4, Recalls: 1, ViewTokens: 1_600_000, HistoryTokens: 4_900_000,
		},
	} {
		if got := describeRun(totals); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
