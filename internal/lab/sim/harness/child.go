package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/launch"
	"github.com/pleat/pleat/internal/proxy"
	"github.com/pleat/pleat/internal/relay"
	"github.com/pleat/pleat/internal/store/memory"
)

const (
	// childName is the name under which this program starts itself, to be the agent.
	childName = "pleat-sim-agent"
	// childTimeout is far longer than a child takes.
	childTimeout = 2 * time.Minute
	// maxFailures is how many requests in a row the child lets fail.
	maxFailures = 5
	// ownPrompt is for a child that is given none.
	ownPrompt = "You run checks."
)

// This is in init so that every program that can play these scenarios, tests included, is its own child.
func init() {
	if len(os.Args) > 0 && os.Args[0] == childName {
		os.Exit(beChild())
	}
}

// A Child is the agent that a case starts.
type Child struct {
	API    fake.API `json:"api"`
	Stream bool     `json:"stream,omitzero"`
	// Window is the provider's. The child reads several times that, in results of Output tokens.
	Window int `json:"window"`
	Output int `json:"output"`
	// Status is what it exits with once its task is done.
	Status int `json:"status"`
}

// orders are what a child reads from its standard input.
type orders struct {
	Child Child
	Eyes  eyes
}

// ChildCase returns the case that plays layout, and then has a real child work through a script.
func ChildCase(child Child, layout []Step, script []any) runner.Case {
	visit := stage.Visit{Window: child.Window, Prompt: ownPrompt, Steps: append(make([]any, len(layout)), script...), First: len(layout)}
	return runner.Case{Setup: child, API: child.API, Steps: len(visit.Steps), Play: func(ctx context.Context, r *runner.Run) error {
		return onSite(r, layout, func(s *site) error { return s.host(ctx, child, visit) })
	}}
}

// upstream lets the proxy start before the provider that it leads to.
type upstream struct{ http.RoundTripper }

func (s *site) host(ctx context.Context, child Child, visit stage.Visit) (err error) {
	if launch.CheckSandbox() != nil {
		s.config.Sandbox = false
	}
	if root, ok := os.LookupEnv("SYSTEMROOT"); ok {
		s.config.Environ = append(s.config.Environ, "SYSTEMROOT="+root) // Windows has no sockets without it.
	}
	if s.systemMD != nil {
		visit.Prompt = string(s.systemMD.Content)
	}
	provider := new(upstream)
	server, err := proxy.Start(proxy.Config{
		Listen: "127.0.0.1:0", Upstream: &url.URL{Scheme: "http", Host: "provider.invalid"}, Store: memory.New(),
		Engine: engine.Config{Now: stage.Epoch}, Relay: relay.Config{Base: provider, Budget: child.Window * 2 / 3, After: stage.Never},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop(ctx)) }()
	return s.launch(server.URL(), func(plan *launch.Plan) error {
		stage.Host(ctx, s.run, visit, func(ctx context.Context, g *stage.Guest) error {
			provider.RoundTripper = g
			return s.runChild(ctx, g, plan, child)
		})
		return nil
	})
}

func (s *site) runChild(ctx context.Context, g *stage.Guest, plan *launch.Plan, child Child) error {
	ctx, cancel := context.WithTimeout(ctx, childTimeout)
	defer cancel()
	input, err := json.Marshal(orders{child, s.eyes()})
	if err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	plan.Args = []string{childName}
	status, err := plan.Run(ctx, bytes.NewReader(input), &stdout, &stderr)
	var seen sighting
	if err != nil || json.Unmarshal(stdout.Bytes(), &seen) != nil {
		return errors.Join(err, errors.New(s.relative(strings.TrimSpace(stderr.String()))))
	}
	g.Emit(&trace.ChildExited{Sights: s.sights(seen), Status: status, Wanted: child.Status})
	return nil
}

// beChild does its task through the proxy, and then prints what it can see.
func beChild() (status int) {
	var o orders
	err := json.UnmarshalRead(os.Stdin, &o)
	seen := o.Eyes.look(os.Getenv, func(string) bool { return true })
	if err == nil {
		err = o.Child.work(cmp.Or(seen.SystemMD.Content, ownPrompt))
	}
	if err == nil {
		err = json.MarshalWrite(os.Stdout, seen)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return o.Child.Status
}

func (c Child) work(prompt string) error {
	base := strings.TrimSuffix(os.Getenv("OPENAI_BASE_URL"), "/v1")
	if !c.API.IsOpenAI() { // both want a base without a version
		base = os.Getenv("ANTHROPIC_BASE_URL")
	}
	if base == "" {
		return errors.New("the launcher has set no base URL")
	}
	client := fake.Client{
		API: c.API, BaseURL: base, Transport: new(http.Transport), System: prompt, Tools: []fake.Tool{{Name: "shell"}}, Stream: c.Stream, Cache: true,
	}
	history, r := []fake.Message{fake.Say(fake.User, stage.Task)}, rand.New(rand.NewPCG(0, 0))
	for failures := 0; ; {
		reply, _, err := client.Send(context.Background(), history)
		switch {
		case err != nil && failures < maxFailures:
			failures++
		case err != nil || len(reply.Calls()) == 0:
			return err
		default:
			failures, history = 0, append(history, reply, fake.Results(reply, func(fake.Block) string { return stage.Prose.Text(r, c.Output) }))
		}
	}
}
