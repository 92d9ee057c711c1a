package pleat

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
)

// ErrNotFound is wrapped by the errors for a handle or a name that this store
// and tenant never had, or have forgotten.
var ErrNotFound = store.ErrNotFound

// SearchOptions narrow a search. The zero value ranks all the tenant's messages.
type SearchOptions struct {
	// Handle keeps the search to the messages behind it, and Conversation to the
	// conversation of that name. Set one before a model sees the hits, or they
	// may come from another conversation or branch.
	Handle, Conversation string
	// Exact finds the query as it is written, and Regexp reads it as an RE2
	// expression. Both read every message in scope.
	Exact, Regexp bool
	// Limit is the most hits to return, up to 1,000. 0 means 10.
	Limit int
}

// A Hit is a message that a search found.
type Hit struct {
	// Index is the message's place, from 0: in the history that was searched, or
	// else in the first one that held it.
	Index int
	// Handle opens the whole message in [Engine.Expand].
	Handle string
	Role   string
	// Score orders the hits of one search, and means nothing beyond it.
	Score float64
	// Snippet is the passage that matches best, on one line.
	Snippet string
}

// Search returns the messages that best match a query, best first. The query
// is plain text: no word or character is an operator. A search sees every
// message that was stored before it began, folded or not.
func (e *Engine) Search(ctx context.Context, query string, o SearchOptions) ([]Hit, error) {
	match, err := recall.MatchOf(o.Exact, o.Regexp)
	if err != nil {
		return nil, recallError(err)
	}
	found, err := e.core.Recall.Search(ctx, recall.Query{Text: query, Match: match, Handle: o.Handle, Conversation: o.Conversation, Limit: o.Limit})
	if err != nil {
		return nil, recallError(err)
	}
	hits := make([]Hit, len(found))
	for i, hit := range found {
		hits[i] = Hit(hit)
	}
	return hits, nil
}

// ExpandOptions choose a page. The zero value is the first, one level down.
type ExpandOptions struct {
	// Originals skips the nodes in between, and gives the messages as readable
	// text. Raw does so too, and gives them as the JSON that arrived.
	Originals, Raw bool
	// Query puts first the entries that match it, or opens a long message at the
	// passage that does.
	Query string
	// MaxTokens bounds the page's String, in o200k tokens, from 200. 0 means 2,000.
	MaxTokens int
	// Cursor is the Next of the page before, with the other options as they were.
	Cursor string
}

// A Page is a part of what lies behind a handle.
type Page struct {
	Entries []Entry
	// Next is the cursor of the following page, or empty on the last.
	Next string
}

// An Entry is a node or a message. It is split only if no page could hold it.
type Entry struct {
	Handle string
	// Kind is "summary" or "digest" for a node, and the role for a message.
	Kind string
	// Messages counts those under a node. It is 0 for a message.
	Messages int
	// Index is a message's place, as in a Hit. It is 0 for a node.
	Index int
	Text  string
	// Offset is the number of bytes of a split text that come before this part.
	Offset int
}

// String returns the page as a tool's result: each entry under its handle, then any cursor.
func (p *Page) String() string {
	page := recall.Page{Next: p.Next}
	for _, entry := range p.Entries {
		page.Entries = append(page.Entries, recall.Entry(entry))
	}
	return page.String()
}

// Expand returns a page of what is one level below a handle: the nodes of a cut
// or a merge, and the messages of a chunk or a history. A message's handle gives
// that message.
func (e *Engine) Expand(ctx context.Context, handle string, o ExpandOptions) (*Page, error) {
	found, err := e.core.Recall.Expand(ctx, recall.Expansion{
		Handle: handle, Depth: recall.DepthOf(o.Originals, o.Raw), Query: o.Query, MaxTokens: o.MaxTokens, Cursor: o.Cursor,
	})
	if err != nil {
		return nil, recallError(err)
	}
	page := &Page{Next: found.Next}
	for _, entry := range found.Entries {
		page.Entries = append(page.Entries, Entry(entry))
	}
	return page, nil
}

// Forget removes a conversation for good, given its name or the Handle of one
// of its views. Its messages, summaries and views leave the store and the search
// index, apart from those that another conversation holds too. A conversation
// that is used meanwhile, or whose cut is in another's view, is kept, with an error.
func (e *Engine) Forget(ctx context.Context, nameOrHandle string) error {
	all, err := catalog.Open(ctx, e.core.Store())
	if err != nil {
		return err
	}
	conversation, err := all.Find(ctx, nameOrHandle)
	if errors.Is(err, catalog.ErrAmbiguous) {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	} else if err != nil {
		return err
	}
	return all.ForgetOne(ctx, e.core.Engine, conversation)
}

func recallError(err error) error {
	if _, ok := errors.AsType[recall.RequestError](err); ok {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return err
}
