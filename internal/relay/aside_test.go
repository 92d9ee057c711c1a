package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

func then(first, second fake.Reply) fake.Reply {
	first.Then = &second
	return first
}

func TestThinkingBehindAnUnansweredCallIsNotSent(t *testing.T) {
	eachRecaller(t, func(_ *testing.T, r *recaller) {
		look := says("", search)
		r.ask(look, look, look, then(says("One.", search), says("Two.", search)))
		r.goesOn()
	})
}

func TestThinkingBehindMendedArgumentsIsNotSent(t *testing.T) {
	r := newRecaller(t, fake.Responses, true, fake.Config{})
	cutShort := fake.Invocation{Name: record.SearchTool, Arguments: `{"query":"vau`}
	r.ask(then(says("", cutShort), says("", search)), then(says("", cutShort), says("Two.", read)))
	r.goesOn()
}

// Such a reply is stored twice with the same words, before and after its results are shortened.
func TestAShortenedRoundIsNoRivalOfItself(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		r.faults = []fake.Fault{fake.NoFault, fake.FalseOverflow}
		r.ask(fake.Reply{Text: "One.", Calls: []fake.Invocation{search}}, fake.Reply{})
		if _, _, calls := r.ask(); !calls[0].Contains(record.NoRoom) || calls[0].Err() != nil {
			t.Errorf("the next view lacks the round as it was last sent, or has the problem %v", calls[0].Err())
		}
	})
}

// DeepSeek refuses every request that has a reply without reasoning.
func TestPleatsLastWordHasReasoningWhereThatIsNeeded(t *testing.T) {
	look := says("", search)
	for name, c := range map[string]struct {
		script  []fake.Reply
		faults  []fake.Fault
		putBack bool
	}{
		"only thinking": {script: []fake.Reply{look, says("")}, putBack: true},
		"only calls":    {script: slices.Repeat([]fake.Reply{look}, maxRounds+1), putBack: true},
		"refused":       {script: []fake.Reply{look}, faults: []fake.Fault{fake.NoFault, fake.FalseOverflow, fake.FalseOverflow}},
	} {
		t.Run(name, func(t *testing.T) {
			eachMode(t, func(t *testing.T, api fake.API, stream bool) {
				if api != fake.Chat && api != fake.Anthropic {
					return
				}
				r := newRecaller(t, api, stream, fake.Config{Dialect: fake.DeepSeek})
				r.faults = c.faults
				if reply, _, _ := r.ask(c.script...); reply.Text() != record.Unanswered {
					t.Fatalf("the agent got %+v", reply)
				}
				if _, _, calls := r.ask(); len(calls) != 1 || calls[0].Err() != nil || calls[0].Contains(vaultCode) != c.putBack {
					t.Errorf("%d calls; the first has the problem %v, and the results: %t", len(calls), calls[0].Err(), calls[0].Contains(vaultCode))
				}
			})
		})
	}
}

func TestHalfOfAPartStaysUnseen(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		// Each number of calls has the connection drop at another place.
		for calls := 1; calls <= 8; calls++ {
			r.script = []fake.Reply{says("", search), {Calls: slices.Repeat([]fake.Invocation{search}, calls)}}
			r.faults = []fake.Fault{fake.NoFault, fake.BrokenStream}
			request, _ := r.NewRequest(t.Context(), r.History)
			response, err := r.Transport.RoundTrip(request)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			response.Body = io.NopCloser(bytes.NewReader(body))
			_, _, err = r.API.ReadReply(response)
			if _, told := errors.AsType[*fake.Error](err); !told || bytes.Contains(body, []byte(record.SearchTool)) {
				t.Errorf("the agent got %v from %s", err, body)
			}
		}
	})
}

type unsettling struct{ store.Store }

func (unsettling) Settle(context.Context, store.Settlement) error { return store.ErrUnavailable }

func TestSignedThinkingDoesNotOutliveAnUnstoredAside(t *testing.T) {
	eachRecaller(t, func(t *testing.T, r *recaller) {
		r.store = unsettling{r.store}
		r.restart(true)
		r.script = []fake.Reply{says("", search), says("Two.")}
		if _, _, err := r.Send(t.Context(), r.History); (err == nil) != (r.API == fake.Chat || r.API == fake.Google) {
			t.Errorf("got %v", err)
		}
	})
}

// Gemini signs only a reply's first call, and wants a signature on the first that comes back.
func TestTheAgentsCallInheritsASignature(t *testing.T) {
	eachMode(t, func(t *testing.T, api fake.API, stream bool) {
		if api != fake.Chat && api != fake.Google {
			return
		}
		r := newRecaller(t, api, stream, fake.Config{Dialect: fake.Gemini})
		r.ask(fake.Reply{Calls: []fake.Invocation{search, read, read}})
		if _, _, calls := r.ask(); !calls[0].Contains(vaultCode) {
			t.Error("the aside was not put back")
		}
		r.restart(false)
		r.Run(t, 1)
		flawless(t, r.provider, 0)
	})
}

func TestResultsBesideTheAgentsCallLeaveItRoom(t *testing.T) {
	wide := fake.Invocation{Name: record.ExpandTool, Arguments: `{"messages":"1-19","max_tokens":4000}`}
	r := newRecaller(t, fake.Anthropic, false, fake.Config{})
	r.ask(says("", search, wide, wide, wide, wide, wide, read))
	if r.goesOn(); !lastCall(r.provider).Contains(vaultCode) {
		t.Error("the results never reached the model")
	}
}

func TestAClipNamesNoToolsOnceTheyAreWithdrawn(t *testing.T) {
	r := newRecaller(t, fake.Anthropic, false, fake.Config{})
	r.ResultLines *= 20
	r.Run(t, 1)
	r.ask()
	if sent := lastCall(r.provider).Messages; !strings.Contains(sent[len(sent)-1].Blocks[0].Text, record.ExpandTool) {
		t.Fatal("the result was not clipped, or its clip names no tool")
	}
	r.History = r.History[:len(r.History)-2]
	r.restart(false)
	if r.ask(); lastCall(r.provider).Contains(record.ExpandTool) {
		t.Error("the view names a tool that the request does not have")
	}
	flawless(t, r.provider, 0)
}
