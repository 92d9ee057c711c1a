package conform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/fold"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/store"
)

// The units of planner.qnt in tokens. The margins are wide, so that neither the
// wording of the frame nor the tuning of the planner changes a whole unit.
const (
	unitTokens = 1000
	// What is over 4 units is room for the frame, and with digests on for the node.
	budgetTokens = 4*unitTokens + unitTokens*9/10
)

var foldingSettings = map[string]fold.Settings{
	"digests": {Summary: unitTokens / 4},
	// With its tags, a summary takes one unit. Recent is passed by the second message.
	"summaries": {Summary: unitTokens * 97 / 100, Recent: unitTokens * 3 / 2, NoDigests: true, HoldRecent: true},
}

// folding plays the inputs of planner.qnt on an Engine.
type folding struct {
	ctx      context.Context
	store    *mortalStore
	settings fold.Settings
	now      time.Time

	engine *engine.Engine
	stage  *stage
	// held is the summarizer calls that wait for an input.
	held []produce.Task

	history []*message.Message
	// view is what the last input gave, or nil.
	view *engine.View
}

// mortalStore notes what is committed, and can end its process at a commit.
type mortalStore struct {
	store.Store
	dieBefore, dieAfter bool

	nodes []ident.ID
	// widest is the most members of a new merge, since it was reset.
	widest int
	// tip is the history of the last step.
	tip ident.ID
}

func (s *mortalStore) Commit(ctx context.Context, b *store.Batch) error {
	if s.dieBefore {
		return errStopped
	}
	if err := s.Store.Commit(ctx, b); err != nil {
		return err
	}
	for _, n := range b.Nodes {
		if slices.Contains(s.nodes, n.ID) {
			continue
		}
		if s.nodes = append(s.nodes, n.ID); n.Level > 1 {
			s.widest = max(s.widest, len(n.Members))
		}
	}
	for _, step := range b.Steps {
		s.tip = step.History
	}
	if s.dieAfter {
		return errStopped
	}
	return nil
}

func newFolding(ctx context.Context, s store.Store, view string) (*folding, error) {
	f := &folding{ctx: ctx, store: &mortalStore{Store: s}, settings: foldingSettings[view], now: epoch}
	// Every message ends a chunk, there is no head, refolds go as deep as they can, and none is anticipated.
	f.settings.Chunk, f.settings.Head, f.settings.LowWater, f.settings.Shadow = unitTokens/4, -1, 0.001, 1
	return f, f.boot()
}

// boot starts a process in place of any that was there, once its leases have run out.
func (f *folding) boot() (err error) {
	f.now = f.now.Add(time.Hour)
	f.stage, f.held = &stage{now: &f.now}, nil
	f.engine, err = engine.New(f.store, engine.Config{
		Settings: f.settings, Now: f.stage.Now, Produce: produce.Config{Driver: f.stage, Concurrency: never},
	})
	return err
}

func (f *folding) stop() {}

// words returns a text of n tokens.
func words(n int) string { return strings.TrimSpace(strings.Repeat(" word", n)) }

func newMessage(role, text string) (*message.Message, error) {
	return dialect.Parse(fmt.Appendf(nil, `{"role":%q,"content":%q}`, role, text))
}

func (f *folding) perform(in Input) (result string, widest int, err error) {
	f.view, f.store.widest, result = nil, 0, "none"
	switch in.Act {
	case "append":
		// Replies alone, since the user's latest request would be carried beside the tiles.
		for range in.Arg {
			m, err := newMessage("assistant", fmt.Sprint(len(f.history), " ", words(unitTokens)))
			if err != nil {
				return "", 0, err
			}
			f.history = append(f.history, m)
		}
	case "view":
		result, err = f.fold(in.Arg)
		f.work(0)
	case "summarize":
		f.work(in.Arg)
	case "dieBeforeCommit", "dieAfterCommit":
		f.store.dieBefore, f.store.dieAfter = in.Act == "dieBeforeCommit", in.Act == "dieAfterCommit"
		result, err = f.fold(in.Arg)
		f.store.dieBefore, f.store.dieAfter = false, false
		err = errors.Join(err, f.boot())
	case "restart":
		result, err = "died", f.boot()
	default:
		err = cannot(in)
	}
	return result, f.store.widest, err
}

// fold asks for a view, under a system prompt of that many units.
func (f *folding) fold(prompt int) (result string, err error) {
	messages := f.history
	if prompt > 0 {
		system, err := newMessage("system", words(prompt*unitTokens))
		if err != nil {
			return "", err
		}
		messages = append([]*message.Message{system}, messages...)
	}
	f.view, err = f.engine.Fold(f.ctx, engine.Request{
		Format: dialect.Chat, Messages: messages, Budget: budgetTokens,
		Summarizer: summarizer(func(r produce.Request) (string, error) { return words(r.MaxTokens), nil }),
	})
	if _, waiting := errors.AsType[*fold.NotReadyError](err); waiting {
		return "waiting", nil
	}
	switch _, refused := errors.AsType[*fold.TooLargeError](err); {
	case refused:
		return "refused", nil
	case errors.Is(err, errStopped):
		return "died", nil
	case err != nil:
		return "", err
	case f.view.Refolded:
		return "refolded", nil
	}
	return "extended", nil
}

// work lets the producer go as far as it can with the summaries up to a level.
func (f *folding) work(level int) {
	f.stage.arrived, f.held = append(f.held, f.stage.arrived...), nil
	f.stage.settle(func(t produce.Task) bool {
		if t.Action != produce.Summarize {
			return false
		}
		// An unreadable node stays held, which the comparison then shows.
		if n, err := f.store.Nodes(f.ctx, []ident.ID{t.Node}); err == nil && len(n) == 1 && n[0].Level <= level {
			return false
		}
		f.held = append(f.held, t)
		return true
	})
}
