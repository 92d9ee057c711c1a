// Package summarize has a model write summaries: from excerpts, or in the context of a request that it has just answered.
package summarize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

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
	// maxReplyBytes bounds a reply. A note that is streamed after much thinking takes a few million.
	maxReplyBytes = 32 << 20
	// maxLessons is how many things one summary can teach, and maxModels of how many models they are remembered.
	maxLessons, maxModels = 3, 1024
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
	// Focus is the user's own guidance, which is added to every instruction.
	Focus string
	// Transport sends the requests to URL. Nil means http.DefaultTransport.
	Transport http.RoundTripper
}

// A Client makes summarizers. A nil Client makes none.
type Client struct {
	config Config
	// own is where Config.URL leads, or nil.
	own *Caller

	learning sync.Mutex
	lessons  *lru.Cache[modelKey, lessons]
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
	// Limits go with every request that has the caller's credentials.
	Limits api.Limits
	// Repeatable, unless nil, tells whether the request can be repeated for a note, and Body
	// returns its body for a view. They may be called only while it is being folded.
	Repeatable func() bool
	Body       func(produce.Shown) []byte
	// Rehearsed is set in a replay, where the client's own URL stands for the upstream.
	Rehearsed bool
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
		if c.Focus != "" {
			return nil, errors.New("a focus for summaries needs a model to write them")
		}
		return nil, nil
	}
	client := &Client{config: c}
	client.lessons, _ = lru.New[modelKey, lessons](maxModels) // fails only for a size below 1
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
		if target.Hostname() == "generativelanguage.googleapis.com" && strings.Trim(target.Path, "/") == "" {
			route = api.Route{Format: dialect.Gemini, Base: "/v1beta/models", Model: c.Model}
		}
		target = api.Resolve(target, &url.URL{Path: dialect.Of(route.Format).GeneratePath(route)})
		route, _ = dialect.Match(target.Path)
	}
	authorize := dialect.Of(route.Format).Authorize
	if route.Platform != "" {
		authorize = api.Bearer
	}
	client.own = &Caller{
		Route: route, URL: target, Header: authorize(strings.TrimSpace(c.Key)),
		Transport: cmp.Or(c.Transport, http.DefaultTransport),
	}
	return client, nil
}

// For returns the summarizer for one request, or nil if there is none. Where
// the client has a URL of its own, none of the caller's headers or fields go there.
func (c *Client) For(caller Caller) produce.Summarizer {
	if c == nil {
		return nil
	}
	s := &summarizer{client: c, to: caller}
	if c.own != nil {
		s.to = *c.own
		s.to.Model, s.to.Budget, s.to.Spent = caller.Model, caller.Budget, caller.Spent
		s.to.Rehearsed = caller.Rehearsed
		if caller.URL != nil && caller.URL.Host == c.own.URL.Host && c.config.Transport == nil {
			s.to.Transport = caller.Transport // which knows when the agent needs that server
		}
	}
	if s.to.URL == nil {
		return nil
	}
	route := &s.to.Route
	switch {
	case c.config.Model == SameModel:
		s.to.Model = cmp.Or(s.to.Model, route.Model, api.Deployment(route.Base))
	case c.own == nil:
		s.to.Model, route.Base = c.config.Model, api.WithDeployment(route.Base, c.config.Model)
	default:
		s.to.Model = c.config.Model
	}
	if s.to.Model == "" {
		return nil
	}
	// The caller's request is its own again once it has been answered.
	s.to.Header = api.Borrow(s.to.Header)
	s.callersURL = new(*s.to.URL)
	s.to.URL = dialect.GenerateURL(*route, s.to.Model, s.to.URL)
	return s
}

type summarizer struct {
	client *Client
	to     Caller
	// callersURL is where the request being folded goes.
	callersURL *url.URL
	// bill, unless nil, is told of each call.
	bill func(produce.Bill)
}

// Billing implements [produce.Biller].
func (s *summarizer) Billing(report func(produce.Bill)) produce.Summarizer {
	billed := *s
	billed.bill = report
	return &billed
}

// Summarize writes a summary from an excerpt.
func (s *summarizer) Summarize(ctx context.Context, r produce.Request) (string, error) {
	if s.to.Budget > 0 {
		r.Text = record.WithoutMiddle(r.Text, max(s.to.Budget/2, minInputTokens))
	}
	system, user := record.SummaryPrompt(r.Level, r.Text, r.MaxTokens)
	system += record.Focus(s.client.config.Focus)
	text, err := s.complete(ctx, r.MaxTokens, func(outputCap int, l lessons) (request, error) {
		return s.prompt(l, system, user, outputCap), nil
	})
	refusal, refused := errors.AsType[*upstreamError](err)
	if half := token.Estimate(r.Text) / 2; refused && refusal.overflow && half >= minInputTokens {
		r.Text = record.WithoutMiddle(r.Text, half) // the summarizer's window is smaller than the agent's
		return s.Summarize(ctx, r)
	}
	return text, err
}

// prompt returns a request of pleat's own.
func (s *summarizer) prompt(l lessons, system, user string, outputCap int) request {
	p := api.Prompt{
		Model: s.to.Model, Platform: s.to.Route.Platform, System: system, User: user,
		OutputCap: outputCap, CapField: s.to.CapField, OtherCapField: l.otherCapField,
	}
	if l.noSystem && system != "" {
		p.System, p.User = "", system+"\n\n"+user
	}
	return request{url: s.to.URL, body: s.to.Limits.Apply(dialect.Of(s.to.Route.Format).WritePrompt(p))}
}

// InstructionTokens is what a request costs besides its text.
func InstructionTokens(r produce.Request) int {
	system, user := record.SummaryPrompt(r.Level, "", r.MaxTokens)
	return token.Count(system) + token.Count(user)
}
