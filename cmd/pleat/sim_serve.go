package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/pleat/pleat/internal/lab/audit"
	"github.com/pleat/pleat/internal/lab/fake"
)

// providerFlags are shared by the commands that serve the fake provider.
type providerFlags struct {
	Window int `default:"64000" placeholder:"N" help:"The fake provider's window in tokens (${default})."`
	// PLEAT_LISTEN is the proxy's address, which the provider must not take.
	Listen  string `env:"PLEAT_SIM_LISTEN" placeholder:"ADDR" help:"The fake provider's address. The default is a free port on loopback."`
	Capture string `type:"path" placeholder:"FILE" help:"Write the requests to this new file, for pleat check."`
}

// capturing calls run with the capture file, or with nil if there is none.
func (f providerFlags) capturing(run func(capture io.Writer) error) error {
	if f.Capture == "" {
		return run(nil)
	}
	file, err := os.OpenFile(f.Capture, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w; give --capture a new file in a folder that exists", err)
	}
	return cmp.Or(run(file), file.Close())
}

type simServeCmd struct {
	providerFlags
	Dialect string `enum:",vllm,llama.cpp,ollama,litellm,openrouter,deepseek,gemini" default:"" placeholder:"NAME" help:"Imitate vllm, llama.cpp, ollama, litellm, openrouter, deepseek or gemini."`
	Reply   string `default:"OK." help:"What the model says."`
}

func (*simServeCmd) Help() string {
	return `Serves Anthropic Messages, OpenAI Chat Completions, OpenAI Responses and Gemini, and refuses what the real ones refuse. It prints its URL, then logs a line for each request until it is interrupted.

Example:

  pleat sim serve --listen 127.0.0.1:9000 --window 8000 --capture requests.jsonl`
}

func (c *simServeCmd) Run(ctx context.Context, con *console) error {
	if c.Window <= 0 {
		return usageError{errors.New("--window must be a positive number of tokens")}
	}
	logger := log.New(con.err, "", 0)
	provider := fake.New(fake.Config{
		Window: c.Window, Dialect: fake.Dialect(c.Dialect),
		Model: audit.Saying(c.Reply),
		Observe: func(call *fake.Call) {
			logger.Printf("call %d: %s, %s, %d tokens, %d from the cache", call.N, call.API, call.Verdict, call.Usage.Input, call.Usage.CacheRead)
			for _, problem := range call.Problems {
				logger.Printf("  %q", problem.Message)
			}
		},
	})
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return c.capturing(func(capture io.Writer) error {
		server, err := audit.Serve(c.Listen, provider, capture)
		if err != nil {
			return err
		}
		fmt.Fprintln(con.out, server.URL)
		<-ctx.Done()
		return server.Close()
	})
}
