// Package summarize has a model write summaries, over any of the three APIs.
package summarize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// SameModel is the Config.Model that stands for the model of the request being folded.
const SameModel = "same"

const (
	// thinkingTokens is added to the output cap for a model that thinks first.
	thinkingTokens = 4096
	// minOutputTokens is above the least cap that any of the APIs accepts.
	minOutputTokens = 64
	// maxReplyBytes bounds a reply. A summary takes a few thousand.
	maxReplyBytes = 4 << 20
	// minInputTokens is the least that a request's text is shortened to.
	minInputTokens = 1000
	// minSecretBytes is the length from which a header's value may be a key.
	minSecretBytes = 8
)

// Config says which model writes summaries, and where.
type Config struct {
	// Model is a model's name, or SameModel.
	Model string
	// URL is a base URL or a whole endpoint. If it is empty, summaries are asked
	// of the upstream of the request being folded, with that caller's credentials.
	URL string
	// Key goes to URL, and nowhere else.
	Key string
	// Transport sends the requests to URL. Nil means http.DefaultTransport.
	Transport http.RoundTripper
}

// A Client makes summarizers. A nil Client makes none.
type Client struct {
	config Config
	// own is where Config.URL leads, or nil.
	own *Caller
	// thinks is set once a model has spent a summary's output cap on thinking.
	thinks atomic.Bool
}

// A Caller is the request that a summary is made for.
type Caller struct {
	Route api.Route
	// URL and Header are the request's own.
	URL       *url.URL
	Header    http.Header
	Model     string
	CapField  string
	Transport http.RoundTripper
	// Budget, unless 0, is the request's. The text to summarize is held to half of
	// it, which is more than a view shows of any message that it clips.
	Budget int
	// Spent, unless nil, is told the usage of each reply, good or bad.
	Spent func(api.Usage)
}

// New returns a client, or nil if the configuration names no model.
func New(c Config) (*Client, error) {
	if c.Model == "" {
		if c.URL != "" {
			return nil, errors.New("a summarizer's URL needs a model to ask for")
		}
		return nil, nil
	}
	client := &Client{config: c}
	if c.URL == "" {
		return client, nil
	}
	target, err := api.ParseBase(c.URL)
	if err != nil {
		return nil, fmt.Errorf("the summarizer's URL %w", err)
	}
	route, whole := dialect.Match(target.Path)
	if !whole {
		route = api.Route{Format: dialect.Chat, Base: "/v1"}
		if target.Hostname() == "api.anthropic.com" {
			route.Format = dialect.Anthropic
		}
		target = api.Resolve(target, &url.URL{Path: dialect.Of(route.Format).GeneratePath(route)})
		route, _ = dialect.Match(target.Path)
	}
	client.own = &Caller{
		Route: route, URL: target, Header: dialect.Of(route.Format).Authorize(strings.TrimSpace(c.Key)),
		Transport: cmp.Or(c.Transport, http.DefaultTransport),
	}
	return client, nil
}

// For returns the summarizer for one request, or nil if there is none. Where
// the client has a URL of its own, only the caller's Model, Budget and Spent count.
func (c *Client) For(caller Caller) produce.Summarizer {
	if c == nil {
		return nil
	}
	s := &summarizer{client: c, to: caller}
	if c.own != nil {
		s.to = *c.own
		s.to.Model, s.to.Budget, s.to.Spent = caller.Model, caller.Budget, caller.Spent
	}
	if c.config.Model != SameModel {
		s.to.Model = c.config.Model
	}
	if s.to.URL == nil || s.to.Model == "" {
		return nil
	}
	// The caller's request is its own again once it has been answered.
	s.to.Header = api.Borrow(s.to.Header)
	s.to.URL = &url.URL{Scheme: s.to.URL.Scheme, Host: s.to.URL.Host, Path: dialect.Of(s.to.Route.Format).GeneratePath(s.to.Route), RawQuery: s.to.URL.RawQuery}
	return s
}

type summarizer struct {
	client *Client
	to     Caller
}

func (s *summarizer) Summarize(ctx context.Context, r produce.Request) (string, error) {
	if s.to.Budget > 0 {
		r.Text = record.WithoutMiddle(r.Text, max(s.to.Budget/2, minInputTokens))
	}
	// The cap leaves room for a tokenizer that counts more than pleat's does.
	prompt := api.Prompt{Model: s.to.Model, CapField: s.to.CapField, OutputCap: max(r.MaxTokens*3/2, minOutputTokens)}
	prompt.System, prompt.User = record.SummaryPrompt(r.Level, r.Text, r.MaxTokens)
	roomy := s.client.thinks.Load()
	if roomy {
		prompt.OutputCap += thinkingTokens
	}
	answer, err := s.ask(ctx, prompt)
	refusal, refused := errors.AsType[*upstreamError](err)
	switch half := token.Estimate(r.Text) / 2; {
	case refused && refusal.overflow && half >= minInputTokens:
		r.Text = record.WithoutMiddle(r.Text, half) // the summarizer's window is smaller than the agent's
		return s.Summarize(ctx, r)
	case err != nil:
		return "", err
	case answer.Refused:
		return "", fmt.Errorf("%s: %w", s.to.Model, produce.ErrRefused)
	case answer.CutOff && answer.Reasoned && !roomy:
		s.client.thinks.Store(true)
		return s.Summarize(ctx, r)
	case answer.CutOff:
		return "", fmt.Errorf("%s, with a cap of %d tokens: %w", s.to.Model, prompt.OutputCap, produce.ErrCutOff)
	}
	return answer.Text, nil
}

// InstructionTokens is what a request costs besides its text.
func InstructionTokens(r produce.Request) int {
	system, user := record.SummaryPrompt(r.Level, "", r.MaxTokens)
	return token.Count(system) + token.Count(user)
}

func (s *summarizer) ask(ctx context.Context, prompt api.Prompt) (api.Answer, error) {
	provider := dialect.Of(s.to.Route.Format)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "", bytes.NewReader(provider.WritePrompt(prompt)))
	if err != nil {
		return api.Answer{}, err
	}
	request.URL = s.to.URL
	maps.Copy(request.Header, s.to.Header)
	request.Header.Set("Content-Type", "application/json")
	// Without an http.Client no redirect takes the key elsewhere, and no error quotes the URL.
	response, err := s.to.Transport.RoundTrip(request)
	if err != nil {
		return api.Answer{}, fmt.Errorf("reach %s: %w", s.to.URL.Host, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return api.Answer{}, fmt.Errorf("read the reply from %s: %w", s.to.URL.Host, err)
	}
	usage, failure := api.ReadWhole(provider, response.StatusCode, body)
	if s.to.Spent != nil {
		s.to.Spent(usage)
	}
	if failure != nil {
		return api.Answer{}, &upstreamError{
			text:      fmt.Sprintf("%s answered %d for %s: %s", s.to.URL.Host, response.StatusCode, s.to.Model, s.safe(response.StatusCode, failure.Message)),
			pause:     api.RetryAfter(response.Header, time.Now()),
			permanent: !api.Retryable(response.StatusCode, response.Header, failure),
			overflow:  failure.Cause == api.Overflow,
		}
	}
	return provider.ReadAnswer(body), nil
}

// safe returns a provider's message without any credential that it quotes.
func (s *summarizer) safe(status int, message string) string {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return "it refused the credentials" // these messages quote part of the key
	}
	for _, fields := range []map[string][]string{s.to.Header, s.to.URL.Query()} {
		for _, values := range fields {
			for word := range strings.FieldsSeq(strings.Join(values, " ")) {
				if len(word) >= minSecretBytes {
					message = strings.ReplaceAll(message, word, "[hidden]")
				}
			}
		}
	}
	return message
}

// An upstreamError is a provider's refusal, with its advice on trying again.
type upstreamError struct {
	text      string
	pause     time.Duration
	permanent bool
	overflow  bool
}

func (e *upstreamError) Error() string             { return e.text }
func (e *upstreamError) RetryAfter() time.Duration { return e.pause }
func (e *upstreamError) Permanent() bool           { return e.permanent }
