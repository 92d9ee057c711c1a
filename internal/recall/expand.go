package recall

import (
	"cmp"
	"context"
	"iter"
	"strconv"
	"strings"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/rank"
	"github.com/pleat/pleat/internal/recall/segment"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

// maxRanked is the most entries that a query orders. All are read for each page.
const maxRanked = 2000

// A Depth is how far down to expand.
type Depth int

// The depths.
const (
	// OneLevel gives the nodes of a cut or a merge, and the messages of anything else.
	OneLevel Depth = iota
	// Originals gives the messages, as readable text.
	Originals
	// Raw gives the messages, as the JSON that arrived.
	Raw
)

// DepthOf returns the depth that two flags choose.
func DepthOf(originals, raw bool) Depth {
	switch {
	case raw:
		return Raw
	case originals:
		return Originals
	}
	return OneLevel
}

// An Expansion asks for what lies below a handle.
type Expansion struct {
	Handle string
	Depth  Depth
	// Query puts the entries that match it first. In a single message it starts
	// the first page at the passage that matches.
	Query string
	// MaxTokens bounds a page's String. 0 means DefaultPageTokens.
	MaxTokens int
	// Cursor is the Next of the page before, or empty.
	Cursor string
}

// An Entry is a node or a message, or as much of one as fits in a page.
type Entry struct {
	Handle string `json:"handle"`
	// Kind is "summary" or "digest" for a node, and the role for a message.
	Kind string `json:"kind"`
	// Messages counts those under a node. It is 0 for a message.
	Messages int `json:"messages,omitzero"`
	// Index is a message's place, as in a Hit. It is 0 for a node.
	Index int    `json:"index"`
	Text  string `json:"text"`
	// Offset is the number of bytes of the text that come before this part.
	Offset int `json:"offset,omitzero"`
}

// String returns the entry as a heading line and its text.
func (e Entry) String() string {
	return record.Headed(record.Heading{Handle: e.Handle, Kind: e.Kind, Messages: e.Messages, Number: e.Index, Continued: e.Offset > 0}, e.Text)
}

// Entries yields all of an expansion, whatever its MaxTokens and Cursor. It ends after an error.
func (r *Recall) Entries(ctx context.Context, x Expansion) iter.Seq2[Entry, error] {
	l, err := r.list(ctx, x)
	if err != nil {
		return func(yield func(Entry, error) bool) { yield(Entry{}, err) }
	}
	return l.from(0)
}

// A listing is the entries of an expansion, which may be yet to be read.
type listing struct {
	length int
	// from yields the entries from a position on. It ends after an error.
	from func(position int) iter.Seq2[Entry, error]
	// quoted is set if a message's text has a heading for each speaker after its first.
	quoted bool
}

func listOf(entries []Entry) listing {
	return listing{length: len(entries), from: func(position int) iter.Seq2[Entry, error] {
		return func(yield func(Entry, error) bool) {
			for _, e := range entries[position:] {
				if !yield(e, nil) {
					return
				}
			}
		}
	}}
}

func (r *Recall) list(ctx context.Context, x Expansion) (listing, error) {
	if x.Depth < OneLevel || x.Depth > Raw {
		return listing{}, badRequest("%d is not a depth: use one level, originals or raw", x.Depth)
	}
	t, err := r.resolve(ctx, x.Handle)
	var nodes []Entry
	if err == nil && x.Depth == OneLevel {
		nodes, err = r.nodesBelow(ctx, t)
	}
	l := listOf(nodes)
	if err == nil && len(nodes) == 0 {
		l, err = r.listMessages(ctx, t, x.Depth)
	}
	if err != nil {
		return listing{}, err
	}
	return l.orderedBy(x.Query)
}

// nodesBelow returns the nodes one level below t, if it has any.
func (r *Recall) nodesBelow(ctx context.Context, t *target) ([]Entry, error) {
	var ids []ident.ID
	switch {
	case t.node != nil && t.node.Level > 1:
		ids = t.node.Members
	case t.cut != nil:
		cut, err := engine.DecodeCut(*t.cut)
		if err != nil {
			return nil, err
		}
		for _, tile := range cut.Nodes {
			ids = append(ids, tile.ID)
		}
	default:
		return nil, nil
	}
	nodes, err := store.NodesInOrder(ctx, r.store, ids)
	entries := make([]Entry, len(nodes))
	for i, n := range nodes {
		entries[i] = nodeEntry(n)
	}
	return entries, err
}

func nodeEntry(n store.Node) Entry {
	e := Entry{Handle: n.ID.String(), Kind: "digest", Messages: n.Length, Text: record.Printable(cmp.Or(n.Summary, record.DigestText(n.Digest)))}
	if n.Summary != "" {
		e.Kind = "summary"
	}
	return e
}

func (r *Recall) listMessages(ctx context.Context, t *target, depth Depth) (listing, error) {
	ids, err := r.messagesOf(ctx, t)
	return listing{length: len(ids), from: func(position int) iter.Seq2[Entry, error] {
		return func(yield func(Entry, error) bool) {
			for m, err := range readMessages(ctx, r.store, ids[position:]) {
				message := read(m.Raw)
				e := Entry{Handle: m.ID.String(), Kind: message.role, Index: m.Index, Text: string(m.Raw)}
				if depth != Raw {
					e.Text = record.Readable(message.pieces)
				}
				if t.whole() {
					e.Index = position
				}
				position++
				if !yield(e, err) {
					return
				}
			}
		}
	}}, err
}

// orderedBy puts first the entries that best match a query, unless it is empty.
func (l listing) orderedBy(query string) (listing, error) {
	if err := checkQuery(query); err != nil || query == "" {
		return l, err
	}
	if l.length > maxRanked {
		return l, badRequest("a query can order %d entries, and this handle has %d: search within the handle instead", maxRanked, l.length)
	}
	var entries []Entry
	var texts []string
	words := rankerWords{}
	for e, err := range l.from(0) {
		if err != nil {
			return l, err
		}
		entries, texts = append(entries, e), append(texts, words.ofText(e.Text))
	}
	var ordered []Entry
	for _, scored := range rank.Order(rank.BM25, spell(lexicon.Query(query)), texts) {
		ordered = append(ordered, entries[scored.Index])
	}
	return listOf(ordered), nil
}

// rankerWords rewrites texts as their terms, so that the ranker matches what a
// search would. It remembers each token's, to spare the stemmer.
type rankerWords map[string]string

func (known rankerWords) ofText(text string) string {
	var all strings.Builder
	for _, token := range lexicon.Tokens(text) {
		words, seen := known[token]
		if !seen {
			words = spell(lexicon.Terms(token))
			known[token] = words
		}
		all.WriteString(words)
	}
	return all.String()
}

// spell gives each term as a plain word, since the ranker would split "1.2" and drop "++".
func spell(terms []string) string {
	var words []byte
	for _, term := range terms {
		words = append(strconv.AppendUint(words, uint64(segment.Hash(term)), 36), ' ')
	}
	return string(words)
}
