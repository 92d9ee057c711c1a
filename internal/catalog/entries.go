package catalog

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

// maxSideMessages is the longest that a side request is taken to be.
const maxSideMessages = 4

// An Entry is a conversation, with what its last step tells of it.
type Entry struct {
	store.Conversation
	// Project is the agent's folder. It and Model are empty where unknown.
	Project, Model string
	// Side marks a request that an agent made once, beside its work, such as for a title.
	Side bool

	step *engine.Step
}

// A Filter chooses entries. Its zero value chooses all.
type Filter struct {
	Since time.Time
	// Projects are names for one project: a folder, which takes in those below it, or its last element.
	Projects []string
}

// InProject reports whether the filter takes a project.
func (f Filter) InProject(project string) bool {
	return len(f.Projects) == 0 || project != "" && slices.ContainsFunc(f.Projects, func(name string) bool {
		below, err := filepath.Rel(name, project)
		return name == filepath.Base(project) || err == nil && filepath.IsLocal(below)
	})
}

// Choose returns the entries that the filter takes.
func (f Filter) Choose(entries []*Entry) []*Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return !f.InProject(e.Project) || e.Used.Before(f.Since) })
}

// WithFirst returns the entries with that of one conversation moved to the front.
func WithFirst(entries []*Entry, v store.Conversation) []*Entry {
	i := slices.IndexFunc(entries, func(e *Entry) bool { return e.Name == v.Name && e.History == v.History })
	if i < 0 {
		return entries
	}
	return slices.Concat(entries[i:i+1], entries[:i], entries[i+1:])
}

// Entries describes the conversations, in their order.
func (c *Catalog) Entries(ctx context.Context) ([]*Entry, error) {
	var entries []*Entry
	for page := range slices.Chunk(c.Conversations, pageMessages) {
		histories := make([]ident.ID, len(page))
		for i, v := range page {
			histories[i] = v.History
		}
		found, err := c.store.Find(ctx, histories)
		if err != nil {
			return nil, err
		}
		for _, v := range page {
			e := &Entry{Conversation: v}
			e.describe(found.Steps[v.History])
			entries = append(entries, e)
		}
	}
	return entries, c.markSideRequests(ctx, entries)
}

// describe takes from the steps at the entry's history the latest that each tells.
func (e *Entry) describe(steps []store.Step) {
	for _, stored := range slices.SortedStableFunc(slices.Values(steps), func(a, b store.Step) int { return a.At.Compare(b.At) }) {
		if step, err := engine.DecodeStep(stored); err == nil { // a damaged one tells nothing
			e.step = step
			e.Project, e.Model = cmp.Or(step.Project, e.Project), cmp.Or(step.Model, e.Model)
		}
	}
}

// markSideRequests marks the requests without tools that never had a second turn.
// Where no conversation has tools there is no agent, and they are the user's own.
func (c *Catalog) markSideRequests(ctx context.Context, entries []*Entry) error {
	var oneOffs []*Entry
	hasAgent := false
	for _, e := range entries {
		short := e.Name == "" && e.Length <= maxSideMessages && e.step != nil && !e.step.Rehearsal
		if e.step == nil || hasAgent && !short {
			continue
		}
		tools, err := c.hasTools(ctx, e.step)
		hasAgent = hasAgent || tools
		wentOn := true
		if err == nil && short && !tools {
			wentOn, err = c.wentOn(ctx, e.Conversation)
		}
		if unexpected(err) {
			return err
		} else if err == nil && !wentOn {
			oneOffs = append(oneOffs, e)
		}
	}
	for _, e := range oneOffs {
		e.Side = hasAgent
	}
	return nil
}

func (c *Catalog) hasTools(ctx context.Context, step *engine.Step) (bool, error) {
	blobs, err := c.store.Blobs(ctx, step.Blobs[:step.Preamble])
	if err != nil {
		return false, err
	}
	for _, blob := range blobs {
		if m, err := dialect.Parse(blob.Data); err == nil && dialect.DefinesTools(m) {
			return true, nil
		}
	}
	lead, err := Parsed(ctx, c.store, step.Lead)
	return slices.ContainsFunc(lead, dialect.DefinesTools), err
}

// wentOn reports whether anything follows a reply.
func (c *Catalog) wentOn(ctx context.Context, v store.Conversation) (bool, error) {
	body, err := c.body(ctx, v)
	if err != nil || len(body) == 0 {
		return true, err
	}
	messages, err := Parsed(ctx, c.store, body[:len(body)-1])
	return slices.ContainsFunc(messages, message.IsReply), err
}
