package invariant

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/sim/trace"
)

const (
	// pressure is the share of its budget that a view must have been about to
	// fill for anything to be left out. The rest allows for miscounting.
	pressure = 0.6
	// entriesPerMessage bounds the places that stored histories take for each message.
	entriesPerMessage = 3
)

// nodesTileHistory wants the nodes to stand for one unbroken span of this history.
func nodesTileHistory(s *State, e *trace.ProviderCallPrepared) error {
	if !s.folding() || !s.view.Refolded {
		return nil
	}
	var folded trace.Transcript
	for _, handle := range e.Handles {
		if expansion := s.expanded[handle.Text]; handle.Node && expansion != nil {
			folded = append(folded, expansion.Parts...)
		}
	}
	history, folded := s.asHooksSee(s.history), s.asHooksSee(folded)
	for i := range history {
		if span := history[i:]; len(span) >= len(folded) && slices.EqualFunc(span[:len(folded)], folded, trace.Part.Was) {
			return nil
		}
	}
	return fmt.Errorf("the nodes stand for %d parts that are no span of the history", len(folded))
}

// handlesLast wants a handle to give the same messages whenever it is expanded.
func handlesLast() Rule {
	first := map[string]trace.Transcript{}
	return func(_ *State, event trace.Event) error {
		e, ok := event.(*trace.HandleExpanded)
		if !ok {
			return nil
		}
		then, known := first[e.Handle]
		if !known {
			first[e.Handle] = e.Parts
		} else if !e.Parts.Equal(then) {
			return fmt.Errorf("%s gave %d parts, and %d days later it gives %d: %s", e.Handle, len(then), e.Days, len(e.Parts), cmp.Or(e.Error, "no error"))
		}
		return nil
	}
}

// foldsOnlyUnderPressure keeps pleat from paying for a cache write, or hiding history, for nothing.
func foldsOnlyUnderPressure(s *State, e *trace.ProviderCallPrepared) error {
	if !s.folding() || s.view.Raw {
		return nil
	}
	extended := s.history.Tokens
	if b := s.continued(); b != nil {
		if !s.view.Refolded && s.view.Clipped <= b.view.Clipped {
			return nil
		}
		extended = func() int { return b.Payload.Tokens() + b.aside + s.history[len(b.history):].Tokens() }
	} else if s.before != nil || s.request.Noted && s.request.Rewrites > 0 {
		return nil
	}
	return s.underPressure(e, s.before, extended())
}

// underPressure wants the call in hand, had its payload been of that size, to have been near its limit.
func (s *State) underPressure(e *trace.ProviderCallPrepared, before *sent, payloadTokens int) error {
	if s.toolsRefused {
		return nil // The record has promised them, and has to be written again.
	}
	size, limit := e.Tokens+s.scaled(payloadTokens-e.Payload.Tokens()), s.view.Budget
	if refused := s.refused[e.Model]; refused > 0 {
		limit = min(limit, refused)
	}
	limit -= s.keptFree(e, before)
	if float64(size) < pressure*float64(limit) {
		return fmt.Errorf("history was left out of a request that would have had %d of %d tokens", size, limit)
	}
	return nil
}

// cutHolds follows an agent that writes notes or clears results, from one reply to
// the next. Whichever instance serves it, only pressure makes a refold, and
// without one the view stays the same up to the note.
func cutHolds() Rule {
	var last *sent
	return func(s *State, event trace.Event) error {
		switch e := event.(type) {
		case *trace.WorldChanged:
			if !slices.Contains([]trace.Change{trace.Crash, trace.OtherInstance, trace.Rewrite}, e.Change) {
				last = nil
			}
		case *trace.StoreFailed, *trace.ViewFailed:
			last = nil
		case *trace.ProviderCallPrepared:
			if !s.folding() || s.hooked {
				return nil
			}
			before := last
			last = s.call
			if before == nil || before.view.Raw || before.result.Verdict != fake.Accepted || len(s.history) <= len(before.history) {
				return nil
			}
			kept := before.Payload[:len(before.Payload)-s.notes()]
			if s.view.Refolded {
				return s.underPressure(e, before, kept.Tokens()+before.aside+s.history[len(before.history)-s.notes():].Tokens())
			}
			if s.request.Rewrites == before.request.Rewrites && !e.Payload.Extends(s.upToNote(before.Payload)) {
				return fmt.Errorf("up to its note the view of call %d has changed, and there was no refold", before.N)
			}
		}
		return nil
	}
}

// upToNote returns a payload without its note. On Gemini the results of pleat's calls may follow the one that has it.
func (s *State) upToNote(payload trace.Transcript) trace.Transcript {
	end, recalled := len(payload), payload.Recalled()
	for s.request.Noted && payload[end-1].Kind == fake.ToolResult && slices.ContainsFunc(recalled, payload[end-1].Same) {
		end--
	}
	return payload[:end-s.notes()]
}

// freshThinkingKept wants thinking back for as long as the view that it was written under stands.
func freshThinkingKept(s *State, e *trace.ProviderCallPrepared) error {
	if !s.folding() || s.view.Refolded {
		return nil
	}
	b := s.continued()
	if b == nil || b.several || s.hooked || b.System != e.System || s.view.Clipped != b.view.Clipped || len(b.result.Problems) > 0 {
		return nil
	}
	if slices.ContainsFunc(b.result.Reply, trace.Part.Recalls) {
		return nil // asidesPutBack judges it
	}
	for _, p := range b.result.Reply {
		if p.Kind == fake.Thinking && slices.ContainsFunc(s.history[len(b.history):], p.Same) && !slices.ContainsFunc(s.added(), p.Same) {
			return fmt.Errorf("the thinking from call %d is still valid, and was dropped", b.N)
		}
	}
	return nil
}

// userWordsKept wants the task, the latest request and the pins in every payload.
func userWordsKept(s *State, e *trace.ProviderCallPrepared) error {
	view := e.Payload.WithoutRecalled()
	for _, words := range s.must {
		if !e.Aside && !view.Contains(words) {
			return fmt.Errorf("%.60q is gone", words)
		}
	}
	return nil
}

// nothingForeignInView keeps out other conversations, and summaries that should have been rejected.
func nothingForeignInView(s *State, _ *trace.ProviderCallPrepared) error {
	if s.request == nil {
		return nil
	}
	// The model may ask after anything.
	added := slices.DeleteFunc(slices.Clone(s.added()), trace.Part.Recalls)
	for _, mark := range s.request.MustNot {
		if added.Contains(mark) {
			return fmt.Errorf("the view holds %q", mark)
		}
	}
	return nil
}

// recordFramed wants folded text to be the user's, inside one frame that nothing in it can close.
func recordFramed(s *State, e *trace.ProviderCallPrepared) error {
	if !s.folding() || !s.view.Refolded {
		return nil
	}
	var b strings.Builder
	for _, p := range e.Payload {
		if p.Kind == fake.Text && p.Role == fake.User {
			b.WriteString(strings.ToLower(p.Text))
		} else if p.Kind == fake.Text && strings.Contains(p.Text, trace.RecordOpen) {
			return fmt.Errorf("the record is in the %s role", p.Role)
		}
	}
	text := b.String()
	before, rest, _ := strings.Cut(text, trace.RecordOpen)
	_, after, _ := strings.Cut(rest, trace.RecordClose)
	opened, closed := strings.Count(text, trace.RecordOpen), strings.Count(text, trace.RecordClose)
	if outside := before + after; opened != closed || opened > 1 || strings.Contains(outside, trace.SummaryOpen) || strings.Contains(outside, trace.DigestOpen) {
		return fmt.Errorf("the record is opened %d times and closed %d times, or has a node outside it", opened, closed)
	}
	return nil
}

func summaryRequestsBounded(_ *State, e *trace.SummaryRequested) error {
	if e.Tokens > e.Window {
		return fmt.Errorf("a summarizer that reads %d tokens was given %d", e.Window, e.Tokens)
	}
	return nil
}

// notesRepeatAView wants a note's request valid, and read from the cache but for its instruction and the texts that this supplies.
func notesRepeatAView(_ *State, e *trace.SummaryRequested) error {
	if e.Refusal != "" {
		return fmt.Errorf("the provider refused the request for a note: %s", e.Refusal)
	}
	if e.Uncached > e.Tokens/2 {
		return fmt.Errorf("the request for a note had %d tokens, of which %d were not in the cache", e.Tokens, e.Uncached)
	}
	return nil
}

func summariesMadeOnce(_ *State, e *trace.SummaryRequested) error {
	if e.Again {
		return fmt.Errorf("a level %d summary is in the store, and was asked for again", e.Level)
	}
	return nil
}

// storageLinear wants a rewritten history stored as its difference from the last, by any instance.
func storageLinear(s *State, e *trace.WorkSettled) error {
	interrupted := s.changes[trace.Rewind] > 0
	if e.Entries > entriesPerMessage*e.Appended && !s.hooked && (s.changes[trace.Rewrite] == 0 || !interrupted) {
		return fmt.Errorf("the stored histories have %d entries for %d messages", e.Entries, e.Appended)
	}
	return nil
}

// failuresReachTheClient wants the agent to get what the provider last gave: all of a reply, or an error.
func failuresReachTheClient(s *State, e *trace.RequestEnded) error {
	switch {
	case e.Outcome != trace.Answered:
	case s.call == nil:
		return errors.New("the agent got a reply that no provider gave")
	case s.spliced() && (s.call.result.Verdict == fake.Accepted || overflowed(s.call.result)):
		// It is of several calls, and replySplicedWhole judges it.
	case s.call.result.Verdict != fake.Accepted:
		return fmt.Errorf("call %d ended as %s, and the agent saw a success", s.call.N, cmp.Or(string(s.call.result.Fault), string(s.call.result.Verdict)))
	case e.Reply != len(s.call.result.Reply):
		return fmt.Errorf("the agent read %d blocks of a reply of %d", e.Reply, len(s.call.result.Reply))
	}
	return nil
}
