// Package fake is a strict, deterministic stand-in for an LLM provider. It
// speaks Anthropic Messages, OpenAI Chat Completions, OpenAI Responses and Gemini,
// refuses what the real ones refuse, and records every call in one form.
//
// It is the other side of the wire, and so shares no code with the packages
// that it tests. [Client] is the matching agent side.
package fake

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultWindowTokens is the window when Config gives none.
const DefaultWindowTokens = 200_000

// Config describes a provider. The zero value is a strict one that answers "OK.".
type Config struct {
	// Window is the most input tokens that a request may have.
	Window int
	// Windows overrides Window by model, and lists the models for discovery.
	Windows map[string]int
	// HideWindow keeps the window out of the discovery routes.
	HideWindow bool
	// TokenScale multiplies every count. Zero means 1.
	TokenScale float64
	// Dialect selects a compatible server's rules, wordings and discovery routes.
	Dialect Dialect
	// StrictTemplate adds the rules of some local chat templates: one system
	// message, first, and user and assistant in turn.
	StrictTemplate bool
	// AllowStale lets Anthropic thinking through when its history has changed,
	// as older models do. It is still recorded as a tolerated problem.
	AllowStale bool
	// AllowUnpaired lets calls without results through, and results without
	// calls, as many compatible servers do. They are still recorded.
	AllowUnpaired bool
	// NoCallIDs leaves Gemini's calls without ids, as Vertex and older models do.
	NoCallIDs bool
	// MaxTools, unless 0, is the most tools that a request may have.
	MaxTools int
	// SharedThinking lets each model read the others' thinking, as those of one family do.
	SharedThinking bool
	// Foreign accepts signatures and stored items that another provider issued,
	// as in captured requests. Such thinking is bound where it is first seen.
	Foreign bool
	// Key, if set, is the API key that requests must carry.
	Key   string
	Cache CacheConfig
	// Now is the clock by which cache entries expire. Nil means time.Now.
	Now func() time.Time

	// The functions below are called without a lock held, so they may block,
	// and they run concurrently if requests do.

	// Model answers each accepted request.
	Model func(*Request) Reply
	// Faults chooses the fault, if any, for each sound request.
	Faults func(*Request) Fault
	// Observe receives each call before it is answered. If it is nil, the
	// provider keeps them all for Calls.
	Observe func(*Call)
}

// A Provider is an http.Handler and an in-process http.RoundTripper.
// It is safe for concurrent use.
type Provider struct {
	cfg Config
	// loaded is set by the first call, for which Ollama loads the model.
	loaded atomic.Bool

	mu     sync.Mutex
	n      int
	calls  []*Call
	parser parser
	cache  promptCache
	held   heldHistory
	binder binder
	layout layout // scratch space
}

// New returns a provider with an empty cache.
func New(cfg Config) *Provider {
	cfg.Window = cmp.Or(cfg.Window, DefaultWindowTokens)
	cfg.TokenScale = cmp.Or(cfg.TokenScale, 1)
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.Model == nil {
		cfg.Model = func(*Request) Reply { return Reply{Text: "OK."} }
	}
	return &Provider{
		cfg:    cfg,
		cache:  promptCache{CacheConfig: cfg.Cache.withDefaults()},
		binder: binder{foreign: cfg.Foreign, allowStale: cfg.AllowStale, shared: cfg.SharedThinking, unbound: cfg.Dialect != Vendor},
	}
}

// Calls returns the calls so far, in the order in which they were answered.
func (p *Provider) Calls() []*Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

func (p *Provider) window(model string) int { return cmp.Or(p.cfg.Windows[model], p.cfg.Window) }

func (p *Provider) scale(tokens int) int { return int(math.Ceil(float64(tokens) * p.cfg.TokenScale)) }

// call answers a request to one of the APIs. unread is why its body is missing, if it is.
func (p *Provider) call(r *Request, body []byte, unread *Problem) answer {
	c := &Call{Request: r, Time: p.cfg.Now(), Verdict: Accepted, dialect: p.cfg.Dialect}
	p.loaded.Store(true)
	c.note(p.authorize(r))
	c.note(unread)
	prompt := p.judge(c, body)

	refusal := c.refusal()
	if refusal == nil && p.cfg.Faults != nil {
		c.Fault = p.cfg.Faults(r)
		refusal = p.faultProblem(c)
	}
	var a answer
	switch {
	case refusal != nil:
		c.Verdict = refusal.Verdict
		a = refusalAnswer(c, refusal)
	case r.Counting && r.API == Google:
		a = jsonAnswer(http.StatusOK, googleCount{c.Usage.Input})
	case r.Counting:
		a = jsonAnswer(http.StatusOK, tokenCount{c.Usage.Input})
	default:
		p.generate(c, prompt)
		a = replyAnswer(c)
	}
	c.Status = a.status

	if p.cfg.Observe != nil {
		p.cfg.Observe(c)
		return a
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, c)
	return a
}

// A prompt is what generating a reply needs to know of an accepted request.
type prompt struct {
	next  seal // for the reply's thinking
	cache cachePlan
}

// judge reads the request and notes its size and its problems.
func (p *Provider) judge(c *Call, body []byte) prompt {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.n++
	c.N = p.n
	if problem := p.parser.parse(c.Request, body); problem != nil {
		c.note(problem)
		return prompt{}
	}
	c.note(p.held.resolve(c.Request, p.cfg.Foreign))
	switch c.API {
	case Anthropic:
		checkAnthropic(c)
	case Chat:
		checkChat(c)
	case Responses:
		checkResponses(c)
	case Google:
		checkGoogle(c, p.cfg.Foreign)
	}
	c.note(checkTools(c.Request, p.cfg.MaxTools))
	p.checkDialect(c)
	if problem := c.Problem(BrokenPair); problem != nil {
		problem.Tolerated = p.cfg.AllowUnpaired
	}

	next := p.binder.bind(c, &p.layout)
	c.id = strconv.FormatUint(next.id>>16, 36)
	c.Usage.Input = p.scale(p.layout.tokens())
	if c.Counting {
		return prompt{}
	}
	p.checkWindow(c)
	return prompt{next, p.cache.plan(c, p.layout, p.scale)}
}

func checkTools(r *Request, most int) *Problem {
	if most > 0 && len(r.Tools) > most {
		return refuse(TooManyTools, "Invalid 'tools': array too long. Expected an array with maximum length %d, "+
			"but got an array with length %d instead.", most, len(r.Tools)).
			as(http.StatusBadRequest, "invalid_request_error", "array_above_max_length").at("tools")
	}
	for i, tool := range r.Tools {
		if r.API == Anthropic && slices.ContainsFunc(r.Tools[:i], func(t Tool) bool { return t.Name == tool.Name }) {
			return refuse(Malformed, "tools: Tool names must be unique.")
		}
	}
	return nil
}

// generate bills the prompt and has the model reply.
func (p *Provider) generate(c *Call, prompt prompt) {
	c.Reply = p.compose(c, p.cfg.Model(c.Request), prompt.next)
	for i := range c.Reply.Blocks {
		c.Usage.Output += p.scale(c.Reply.Blocks[i].Tokens)
	}
	if c.Fault == BrokenStream || c.Fault == StreamError {
		c.Verdict = Faulted
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cache.commit(c, prompt.cache)
	p.held.keep(c)
}

func (p *Provider) authorize(r *Request) *Problem {
	key := p.cfg.Key
	if key == "" || r.Header.Get("X-Api-Key") == key || r.Header.Get("X-Goog-Api-Key") == key || r.Header.Get("Authorization") == "Bearer "+key {
		return nil
	}
	if r.API == Anthropic {
		return refuse(Unauthorized, "invalid x-api-key").as(http.StatusUnauthorized, "authentication_error", "")
	}
	return refuse(Unauthorized, "Incorrect API key provided.").as(http.StatusUnauthorized, "invalid_request_error", "invalid_api_key")
}

// statusOverloaded is Anthropic's own status for an overloaded service.
const statusOverloaded = 529

// faultProblem returns the error that the call's fault puts in place of a reply, if any.
func (p *Provider) faultProblem(c *Call) *Problem {
	switch {
	case c.Fault == RateLimited:
		return refuse(Faulted, "Rate limit reached. Please try again shortly.").
			as(http.StatusTooManyRequests, "rate_limit_error", "rate_limit_exceeded")
	case c.Fault == ServerError:
		return refuse(Faulted, "Internal server error").as(http.StatusInternalServerError, "api_error", "server_error")
	case c.Fault == Overloaded, c.Fault == StreamError && !c.Stream:
		return overloaded(c.API)
	case c.Fault == FalseOverflow:
		problem := p.cfg.Dialect.overflow(c.Request, c.Usage.Input, c.Usage.Input*9/10)
		problem.Verdict = Faulted
		return problem
	}
	return nil
}

func overloaded(api API) *Problem {
	status := http.StatusServiceUnavailable
	if api == Anthropic {
		status = statusOverloaded
	}
	return refuse(Faulted, "Overloaded").as(status, "overloaded_error", "server_is_overloaded")
}
