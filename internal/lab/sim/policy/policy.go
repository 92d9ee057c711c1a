// Package policy puts questions to the tiered policy alone: no engine, no store and no call.
package policy

import (
	"context"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/loop"
	"github.com/pleat/pleat/internal/lab/sim/runner"
	"github.com/pleat/pleat/internal/lab/sim/stage"
	"github.com/pleat/pleat/internal/lab/sim/trace"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/tiered"
)

// A Step adds to the history, or asks about it.
type Step interface{ play(*bench) error }

// Case returns the case that plays steps on a history in one API's format.
func Case(api fake.API, steps []Step) runner.Case {
	return runner.Case{Setup: api, API: api, Steps: len(steps), Play: func(_ context.Context, r *runner.Run) error {
		b := &bench{run: r, api: api, provider: fake.New(fake.Config{})}
		err := b.add(fake.Say(fake.User, stage.Task))
		for i := 0; i < len(steps) && err == nil; i++ {
			if r.Begin(i, steps[i]) {
				err = steps[i].play(b)
			}
		}
		return err
	}}
}

type bench struct {
	run *runner.Run
	api fake.API
	// provider only reads.
	provider *fake.Provider
	history  []*message.Message
}

func (b *bench) add(m fake.Message) error {
	for _, value := range b.api.Encode(m) {
		message, err := dialect.Parse(value)
		if err != nil {
			return err
		}
		b.history = append(b.history, message)
	}
	return nil
}

// Add appends a round to the history.
type Add struct{ stage.Round }

func (s Add) play(b *bench) error {
	reply := fake.Message{Role: fake.Assistant}
	for _, call := range s.Reply(b.run.Rand, "shell", false).Calls {
		reply.Blocks = append(reply.Blocks, fake.Block{Kind: fake.ToolCall, ID: fmt.Sprint("call_", b.run.Rand.Uint64()), Name: call.Name, Text: call.Arguments})
	}
	if err := b.add(reply); err != nil {
		return err
	}
	return b.add(fake.Results(reply, func(call fake.Block) string { return string(s.Run(b.run.Rand, call.ID).Stdout) }))
}

// Ask asks about a model's window, which is 0 if it is unknown, and the last call's tokens, likewise.
type Ask struct {
	Window int `json:"window"`
	Actual int `json:"actual"`
}

func (s Ask) play(b *bench) error {
	history, err := loop.Read(b.provider, b.api, b.history)
	if err != nil {
		return err
	}
	b.run.Steps++
	b.run.Emit(&trace.RequestSent{History: history, Window: s.Window, LastInput: s.Actual, Scale: 1})
	given := slices.Clone(b.history)
	decision, exhausted := tiered.Decide(tiered.Input{Messages: given, Effective: tiered.Effective(s.Window), Actual: s.Actual})
	if exhausted != nil {
		b.run.Emit(loop.Failure(exhausted))
	} else {
		payload, err := loop.Read(b.provider, b.api, decision.Apply(given))
		if err != nil {
			return err
		}
		b.run.Emit(&trace.PolicyDecided{Decision: decision})
		b.run.Emit(&trace.ProviderCallPrepared{Payload: payload, Tokens: payload.Tokens(), Aside: true})
	}
	history, err = loop.Read(b.provider, b.api, given)
	b.run.Emit(&trace.HistoryReadBack{History: history})
	return err
}

// AskAtEstimate is Ask with the effective window of which the estimate is Percent, plus Offset tokens.
type AskAtEstimate struct {
	Percent int `json:"percent"`
	Offset  int `json:"offset"`
	// Keep, unless 0, is how many results are whole in what is estimated. The last call has then filled the window.
	Keep int `json:"keep,omitzero"`
}

func (s AskAtEstimate) play(b *bench) error {
	estimated, actual := b.history, 0
	if s.Keep > 0 {
		estimated = tiered.Decision{Tier: tiered.Emergency, Keep: s.Keep}.Apply(b.history)
	}
	effective := tiered.Estimate(estimated)*100/s.Percent + s.Offset
	if s.Keep > 0 {
		actual = max(effective, 1)
	}
	return Ask{tiered.ReserveTokens + effective, actual}.play(b)
}
