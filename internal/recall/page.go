package recall

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/pleat/pleat/internal/lexicon"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

// The bounds of a page, in o200k tokens.
const (
	DefaultPageTokens = 2000
	MinPageTokens     = 200
)

const (
	// footerTokens is kept for the line that gives the cursor.
	footerTokens = 48
	// gapTokens covers the blank line after an entry, and how joining changes a count.
	gapTokens = 2
	// maxTokenBytes bounds a page's bytes for each token, and so what is counted to fill it.
	maxTokenBytes = 8
	// leadInBytes is shown before the passage at which a query starts a page.
	leadInBytes = 120
)

// A Page is a part of an expansion.
type Page struct {
	Entries []Entry `json:"entries"`
	// Next is the cursor of the page after this one, or empty if there is none.
	Next string `json:"next,omitzero"`
}

// String returns the page as a model should read it.
func (p Page) String() string {
	var parts []string
	for _, e := range p.Entries {
		parts = append(parts, e.String())
	}
	if p.Next != "" {
		parts = append(parts, record.NextPage(p.Next))
	}
	return strings.Join(parts, "\n")
}

// Expand returns one page of an expansion. An entry is split only if no page could hold it.
func (r *Recall) Expand(ctx context.Context, x Expansion) (Page, error) {
	l, err := r.list(ctx, x)
	if err != nil {
		return Page{}, err
	}
	return l.page(x)
}

func (l listing) page(x Expansion) (Page, error) {
	room := cmp.Or(x.MaxTokens, DefaultPageTokens)
	if room < MinPageTokens {
		return Page{}, badRequest("a page of %d tokens is too small: allow %d or more", x.MaxTokens, MinPageTokens)
	}
	room -= footerTokens
	at, err := x.start(l, room)
	if err != nil {
		return Page{}, err
	}
	var page Page
	for e, err := range l.from(at.entry) {
		if err != nil {
			return Page{}, err
		}
		if at.offset > 0 && at.check != x.check(e.Text) {
			at.offset = 0 // A summary has replaced the digest that the last page began.
		}
		whole := e.Text
		e.Offset = record.RuneStart(whole, at.offset)
		e.Text = whole[e.Offset:]
		if l.quoted {
			e.Kind = record.LastKind(whole, e.Offset, e.Kind)
		}
		if cost, ok := fits(e, room); ok {
			page.Entries, room = append(page.Entries, e), room-cost
			at = cursor{entry: at.entry + 1}
			continue
		}
		if len(page.Entries) == 0 {
			e = shorten(e, room)
			page.Entries = append(page.Entries, e)
			at.offset, at.check = e.Offset+len(e.Text), x.check(whole)
		}
		page.Next = fmt.Sprintf(cursorFormat, at.entry, at.offset, at.check, x.check(""))
		break
	}
	return page, nil
}

// A cursor is where a page starts.
type cursor struct {
	entry, offset int
	// check tells whether the text that offset is in has changed.
	check uint16
}

// cursorFormat ends with a check of the request, since positions depend on it.
const cursorFormat = "%d-%d-%x-%x"

func (x Expansion) check(text string) uint16 {
	handle := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(x.Handle)), "pleat:")
	return uint16(crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d %q %s", handle, x.Depth, x.Query, text)))
}

// start returns where the page begins.
func (x Expansion) start(l listing, room int) (at cursor, err error) {
	if x.Cursor != "" {
		var request uint16
		_, err := fmt.Sscanf(x.Cursor, cursorFormat, &at.entry, &at.offset, &at.check, &request)
		if err != nil || request != x.check("") || at.entry < 0 || at.entry >= l.length || at.offset < 0 {
			return at, badRequest("%.40q is not a cursor of this request: repeat the request that gave it, or leave it out to start again", x.Cursor)
		}
		return at, nil
	}
	if x.Query == "" || l.length != 1 {
		return at, nil
	}
	for only, err := range l.from(0) {
		if err != nil {
			return at, err
		}
		if _, ok := fits(only, room); !ok {
			passage := newLocator(lexicon.Query(x.Query), nil).locate(only.Text)
			at.offset, at.check = max(0, passage.Start-leadInBytes), x.check(only.Text)
		}
	}
	return at, nil
}

// fits returns an entry's cost in tokens, if that is within room.
func fits(e Entry, room int) (cost int, ok bool) {
	if len(e.Text)/maxTokenBytes > room {
		return 0, false
	}
	cost = token.Count(e.String()) + gapTokens
	return cost, cost <= room
}

// shorten keeps as much of the start of an entry's text as fits, in whole lines if that wastes little.
func shorten(e Entry, room int) Entry {
	e.Text = e.Text[:record.RuneStart(e.Text, room*maxTokenBytes)]
	for {
		if line := strings.LastIndexByte(e.Text, '\n'); line > len(e.Text)*9/10 {
			e.Text = e.Text[:line+1]
		}
		cost := token.Count(e.String()) + gapTokens
		if cost <= room {
			return e
		}
		// Aim a little low, since the heading does not shrink.
		e.Text = e.Text[:record.RuneStart(e.Text, len(e.Text)*room/cost*49/50)]
	}
}
