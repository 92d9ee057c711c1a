package pleat

import (
	"context"

	"github.com/pleat/pleat/internal/produce"
)

// A Summarizer writes the text of one node. It is called from several
// goroutines at once, with a deadline.
//
// It should return an error for a reply that was refused or stopped at its
// output cap. A summary that is empty, over MaxTokens or longer than what it
// stands for is rejected. Failures are retried a few times, with pauses.
type Summarizer interface {
	Summarize(ctx context.Context, r SummaryRequest) (string, error)
}

// A SummaryRequest is the text to condense.
type SummaryRequest struct {
	// Level is 1 if Text is a transcript of messages. Above that, Text is the
	// summaries of neighbouring spans, oldest first.
	Level int
	Text  string
	// MaxTokens is the most that the summary may take.
	MaxTokens int
}

type summarizerAdapter struct{ Summarizer }

func (a summarizerAdapter) Summarize(ctx context.Context, r produce.Request) (string, error) {
	return a.Summarizer.Summarize(ctx, SummaryRequest{Level: r.Level, Text: r.Text, MaxTokens: r.MaxTokens})
}

// summarizer returns the configured one, or nil.
func (e *Engine) summarizer() produce.Summarizer {
	if e.config.Summarizer == nil {
		return nil
	}
	return summarizerAdapter{e.config.Summarizer}
}
