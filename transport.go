package pleat

import (
	"net/http"

	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/summarize"
)

// TransportOptions configure [Engine.Transport]. The zero value is good.
type TransportOptions struct {
	// Base sends the requests. Nil means [http.DefaultTransport].
	Base http.RoundTripper
	// Budget is the most input tokens that a request may have, as its provider
	// counts them. Zero or less means the model's window, less room for the
	// reply. Where the provider does not tell the window it is taken as 128,000.
	Budget int
	// SummarizerModel writes summaries in the background, at each request's
	// provider and with its credentials. "same" stands for the request's own
	// model. Empty means [Config.Summarizer].
	SummarizerModel string
	// KeepThinking is for a provider that needs its reasoning back, under a
	// name that does not show it to be DeepSeek or Gemini.
	KeepThinking bool
	// Recall lets the model get folded text back. Once a history is folded, its
	// requests gain two tools that the transport answers itself, unseen by the
	// caller, so one reply may take up to four requests. A request that cannot
	// be given tools gets the passages that match the user's newest message.
	Recall bool
}

// Transport returns an HTTP transport that replaces the history in each request
// to Anthropic Messages, OpenAI Chat Completions, OpenAI Responses or Gemini with its
// view. It passes other requests on, and streams as they arrive. Make one and
// reuse it: it is safe for concurrent use, and remembers the models' windows.
//
// It calibrates on reported usage, and refolds and retries when a provider
// reports an overflow. Response headers that start with "Pleat-" say what it
// did. Its own refusals are responses in the provider's shape: 400 when nothing
// can make a request fit, 413 for a body over 256 MiB, 503 when the store fails.
//
// It changes request bodies, so whatever signs them belongs in Base.
func (e *Engine) Transport(o TransportOptions) http.RoundTripper {
	c := relay.Config{
		Base: o.Base, Budget: max(o.Budget, 0), Logger: e.config.Logger,
		Summarizer: func(summarize.Caller) produce.Summarizer { return e.summarizer() },
	}
	if o.SummarizerModel != "" {
		client, _ := summarize.New(summarize.Config{Model: o.SummarizerModel}) // only a URL can be wrong
		c.Summarizer = client.For
	}
	if o.Recall {
		c.Recall = e.core.Recall
	}
	if o.KeepThinking {
		c.Thinking = relay.ThinkingKeep
	}
	return relay.New(e.core, c)
}
