package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

const secondRequest = "Now port the exporter too."

// A session is a client that does not only append, served by two replicas that keep restarting.
type session struct {
	*checker
	client        messagetest.Client
	other         *Engine
	history, sent []*message.Message
	last          *View
	steps         int
}

func newSession(t *testing.T, f message.Format, client messagetest.Client) *session {
	r := newRig(t, f, window, Config{})
	return &session{checker: newChecker(r), client: client, other: must(New(r.store, r.config)), history: r.user(task)}
}

// request sends the history as the client would, to the next replica.
func (s *session) request() *View {
	s.t.Helper()
	s.Engine, s.other = s.other, s.Engine
	if s.steps%5 == 4 {
		s.restart()
	}
	s.sent = s.client(s.rig.request.Format, s.history, s.steps)
	s.steps++
	s.last = s.view(s.sent)
	if !s.last.Layout.Raw() {
		s.fresh = nil
		if broken := s.fits(s.last.Messages) + s.valid(s.sent, s.last.Messages, s.last); broken != "" {
			s.t.Fatalf("step %d: %s", s.steps, broken)
		}
	}
	s.previous = s.last.Messages
	return s.last
}

func (s *session) answer(tokens int) {
	round := s.toolRound(fmt.Sprint("signature", s.steps), s.prose(tokens))
	if s.steps == 7 {
		round = append([]*message.Message{messagetest.Assistant(s.rig.request.Format, "Done so far.")}, s.user(secondRequest)...)
	}
	s.wrote(round)
	s.history = slices.Concat(s.history, round)
}

func forEachClient(t *testing.T, clients map[string]messagetest.Client, test func(*testing.T, *session)) {
	for name, client := range clients {
		for _, f := range formats {
			t.Run(name+"/"+f.String(), func(t *testing.T) {
				t.Parallel()
				test(t, newSession(t, f, client))
			})
		}
	}
}

// beforeNotes returns a view up to the first message with a note.
func beforeNotes(view []*message.Message) []*message.Message {
	for i := range view {
		if strings.Contains(textOf(view[i:i+1]), messagetest.NoteTag) {
			return view[:i]
		}
	}
	return view
}

func TestAPrefillIsANote(t *testing.T) {
	forEachClient(t, map[string]messagetest.Client{"prefill": messagetest.Prefill}, func(t *testing.T, s *session) {
		var before []*message.Message
		for range 60 {
			v := s.request()
			if v.Refolded {
				s.refolds++
			} else if !sameBytes(before, v.Messages[:len(before)]) {
				t.Fatalf("step %d: the view before the prefill changed", s.steps)
			}
			before = beforeNotes(v.Messages)
			s.answer(200)
		}
		if s.refolds < 3 || s.refolds > 7 {
			t.Errorf("%d refolds for some three windows of history", s.refolds)
		}
	})
}

func TestNotesThatTheClientDoesNotKeep(t *testing.T) {
	forEachClient(t, messagetest.Noting, func(t *testing.T, s *session) {
		var before []*message.Message
		for range 60 {
			v := s.request()
			if v.Refolded {
				s.refolds++
			} else if !sameBytes(before, v.Messages[:min(len(before), len(v.Messages))]) {
				t.Fatalf("step %d: the view before the note changed", s.steps)
			}
			before = beforeNotes(v.Messages)
			if !sameBytes(v.Messages[len(v.Messages)-1:], s.sent[len(s.sent)-1:]) && len(s.sent) > len(s.history) {
				t.Fatalf("step %d: the note is not at the end", s.steps)
			}
			if text := textOf(v.Messages); s.steps > 7 && !strings.Contains(text, secondRequest) {
				t.Fatalf("step %d: a note was taken for the user's request", s.steps)
			}
			if cut := v.Layout.Cut; cut != nil && (cut.Folded.To >= len(s.history) || s.history[8].Role == message.User && len(cut.Requests) == 0) {
				t.Fatalf("step %d: the cut made way for a note: %v", s.steps, v.Plan)
			}
			s.answer(200)
		}
		if s.refolds < 3 || s.refolds > 7 {
			t.Errorf("%d refolds for some three windows of history", s.refolds)
		}
	})
}

func TestResultsThatTheClientClears(t *testing.T) {
	forEachClient(t, messagetest.Clearing, func(t *testing.T, s *session) {
		var last *View
		for range 120 {
			v := s.request()
			if v.Refolded {
				s.refolds++
				if added := message.Tokens(s.sent[max(len(s.sent)-3, 0):]); last.Tokens+added <= window {
					t.Fatalf("step %d: a view of %d tokens was refolded", s.steps, last.Tokens)
				}
			} else if last != nil && v.Cut != last.Cut {
				t.Fatalf("step %d: the cut changed without a refold", s.steps)
			}
			last = v
			s.answer(200)
		}
		stored := 0
		for _, h := range must(s.store.Lineage(t.Context(), last.History)) {
			stored += len(h.Appended) + len(h.Rewritten)
		}
		if tips := len(must(s.store.Conversations(t.Context()))); s.refolds == 0 || tips != 1 || stored > 2*len(s.history) {
			t.Errorf("%d refolds, and %d entries in %d conversations for %d messages", s.refolds, stored, tips, len(s.history))
		}
	})
}

func TestANoteOnTheLatestRequestKeepsTheCut(t *testing.T) {
	forEachClient(t, map[string]messagetest.Client{"": messagetest.NoteOnTheRequest}, func(t *testing.T, s *session) {
		for range 60 {
			if s.request().Refolded {
				s.refolds++
			}
			s.answer(200)
		}
		if tips := len(must(s.store.Conversations(t.Context()))); s.refolds > 7 || tips != 1 {
			t.Errorf("%d refolds in %d conversations", s.refolds, tips)
		}
		found := must(s.store.Find(t.Context(), []ident.ID{s.last.History}))
		sent := must(NewPlayback(s.store).Sent(t.Context(), must(DecodeStep(found.Steps[s.last.History][0]))))
		if textOf(sent.Messages) != textOf(s.last.Messages) {
			t.Error("the last view is played back with another note")
		}
	})
}

func TestClearingUnderTheNodesKeepsTheViewAndItsThinking(t *testing.T) {
	a := newAgent(newRig(t, dialect.Anthropic, window, Config{}))
	a.workUntilRefold()
	a.work(2, 50)
	a.history[2] = a.history[2].Replace(map[int]string{0: "[cleared]"})
	a.restart()
	before, round := a.last, a.toolRound("fresh", "ok")
	v := a.view(slices.Concat(a.history, round))
	if !sameBytes(v.Messages, slices.Concat(before.Messages, round)) {
		t.Errorf("the view did not just grow: %v", v.Plan)
	}
}

func TestAnEditUnderTheNodesIsNoClearing(t *testing.T) {
	for _, restart := range []bool{false, true} {
		r := newRig(t, dialect.Chat, window, Config{})
		history := slices.Concat(r.user(task), r.toolRound("", "error: password_one was refused"))
		for range 30 {
			history = append(history, r.toolRound("", r.prose(200))...)
		}
		before := r.view(history)
		if restart {
			r.restart()
		}
		history[2] = history[2].Replace(map[int]string{0: "error: password_two was refused"})
		if v := r.view(history); v.Cut == before.Cut || strings.Contains(textOf(v.Messages), "password_one") {
			t.Errorf("restart %v: the view still stands for the other result", restart)
		}
	}
}

func TestARequestSentAgainWithAnotherNoteKeepsItsCut(t *testing.T) {
	forEachClient(t, messagetest.Noting, func(t *testing.T, s *session) {
		for !s.request().Refolded {
			s.answer(200)
		}
		cut := s.last.Cut
		s.steps += 3 // to a note of the same shape
		if v := s.request(); v.Cut != cut || v.Refolded {
			t.Errorf("got another cut: %v", v.Plan)
		}
	})
}

func TestAFirstNoteAtARefoldDoesNotDisplaceTheRequest(t *testing.T) {
	s := newSession(t, dialect.Chat, messagetest.Noting["changing note"])
	for s.steps = 1; s.steps < 40; s.steps++ {
		s.answer(200)
	}
	for range 3 {
		s.request()
		s.answer(50)
	}
	if cut := s.last.Layout.Cut; len(cut.Requests) != 1 || s.last.Refolded {
		t.Errorf("the cut carries %v as the request; refolded: %v", cut.Requests, s.last.Refolded)
	}
}

func TestAGiantResultWithANoteStaysClipped(t *testing.T) {
	s := newSession(t, dialect.Chat, messagetest.Noting["note in the last message"])
	for !s.request().Refolded {
		s.answer(200)
	}
	for _, tokens := range []int{2 * window, 20, 20} {
		s.answer(tokens)
		if v := s.request(); v.Refolded || v.Clipped != 1 {
			t.Fatalf("%d clips; %v", v.Clipped, v.Plan)
		}
	}
}

func TestAFirstClipDropsTheThinkingThatNotesMadeStale(t *testing.T) {
	s := newSession(t, dialect.Anthropic, messagetest.Noting["changing note"])
	for _, tokens := range []int{20, 20, 20, 2 * window} {
		s.request()
		s.answer(tokens)
	}
	if v := s.request(); v.Layout.Raw() || slices.ContainsFunc(v.Messages, message.Thinks) {
		t.Errorf("the view is raw, or has thinking: %v", v.Plan)
	}
}

func TestSiblingsWithTheSameRepliesStayApart(t *testing.T) {
	for name, client := range messagetest.Noting {
		r := newRig(t, dialect.Chat, window, Config{})
		secrets := []string{"first_secret", "second_secret"}
		histories := [][]*message.Message{r.user(task), r.user(task)}
		for step := range 40 {
			round := r.toolRound("", r.prose(200))
			for i, secret := range secrets {
				histories[i] = append(histories[i], round...)
				if step == 2 {
					histories[i][len(histories[i])-1] = round[1].Replace(map[int]string{0: "error: " + strings.Repeat(secret+" ", 30)})
				}
				r.restart()
				v := r.view(client(dialect.Chat, histories[i], step))
				if strings.Contains(textOf(v.Messages), secrets[1-i]) {
					t.Fatalf("%s: at step %d conversation %d sees the other's content", name, step, i)
				}
			}
		}
	}
}

// A readCounter counts the IDs and messages that are read from a store.
type readCounter struct {
	store.Store
	read int
}

func (c *readCounter) Find(ctx context.Context, ids []ident.ID) (store.Found, error) {
	c.read += len(ids)
	return c.Store.Find(ctx, ids)
}

func (c *readCounter) Messages(ctx context.Context, ids []ident.ID) ([]store.Message, error) {
	c.read += len(ids)
	return c.Store.Messages(ctx, ids)
}

func (c *readCounter) Transcript(ctx context.Context, id ident.ID, from int) (store.History, []ident.ID, error) {
	h, ids, err := c.Store.Transcript(ctx, id, from)
	c.read += len(ids)
	return h, ids, err
}

func (c *readCounter) LineageFrom(ctx context.Context, id ident.ID, length int) ([]store.History, error) {
	lineage, err := c.Store.LineageFrom(ctx, id, length)
	for _, h := range lineage {
		c.read += len(h.Appended) + len(h.Rewritten)
	}
	return lineage, err
}

func TestReplicasReadOnlyWhatHasChanged(t *testing.T) {
	for _, client := range []messagetest.Client{messagetest.Noting["changing note"], messagetest.Clearing["clears from the start"]} {
		r := newRig(t, dialect.Chat, window, Config{})
		counter := &readCounter{Store: r.store}
		replicas := []*Engine{must(New(counter, r.config)), must(New(counter, r.config))}
		history := r.user(task)
		for range 300 {
			history = append(history, r.toolRound("", r.prose(20))...)
		}
		for step := range 12 {
			r.Engine, counter.read = replicas[step%2], 0
			r.view(client(dialect.Chat, history, step))
			if step > 3 && counter.read > 30 {
				t.Errorf("step %d read %d entries of a history of %d", step, counter.read, len(history))
			}
			history = append(history, r.toolRound("", r.prose(20))...)
		}
	}
}
