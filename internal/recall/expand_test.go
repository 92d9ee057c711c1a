package recall

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/storetest"
	"github.com/pleat/pleat/internal/token"
)

func (f fixture) entriesOf(x Expansion) (entries []Entry) {
	f.Helper()
	for e, err := range f.Entries(f.Context(), x) {
		f.OK(err)
		entries = append(entries, e)
	}
	return entries
}

func (f fixture) page(x Expansion) Page {
	f.Helper()
	page, err := f.Expand(f.Context(), x)
	f.OK(err)
	return page
}

func (f fixture) raw(handle string) string {
	f.Helper()
	var out bytes.Buffer
	f.OK(f.WriteRaw(f.Context(), &out, handle))
	return out.String()
}

func TestEveryHandleLeadsDownToTheOriginals(t *testing.T) {
	onEachStore(t, func(f fixture) {
		messages := append([]*message.Message{messagetest.System(dialect.Chat, "Be brief.")}, chatter(1, 401, 60)...)
		cut, history := f.fold(2000, messages)
		all := string(messagetest.Lines(messages))
		f.Equal(f.raw(cut.String()), all)
		f.Equal(f.raw(history.String()), all)

		deepest := 0
		var descend func(handle string, depth int) string
		descend = func(handle string, depth int) (lines string) {
			deepest = max(deepest, depth)
			for _, e := range f.entriesOf(Expansion{Handle: handle}) {
				below := string(messages[e.Index].Raw) + "\n"
				if e.Messages > 0 {
					below = descend(e.Handle, depth+1)
					f.Equal(strings.Count(below, "\n"), e.Messages)
				}
				if e.Text == "" {
					f.Errorf("%+v has no text", e)
				}
				f.Equal(f.raw(e.Handle), below)
				lines += below
			}
			return lines
		}
		if folded := descend(cut.String(), 0); !strings.Contains(all, folded) || len(folded) < len(all)*9/10 || deepest < 2 {
			f.Errorf("%d levels hold %d of %d bytes, or not in order", deepest, len(folded), len(all))
		}
		f.Equal(len(f.entriesOf(Expansion{Handle: cut.String(), Depth: Originals})), len(messages))
	})
}

func TestRawKeepsBytesAndLines(t *testing.T) {
	f := inMemory(t)
	h := f.add(start,
		messagetest.Parse(`{ "content": "\u00e9 <b>",  "role": "user" }`),
		messagetest.Parse("{\r\n  \"role\": \"user\",\r\n  \"content\": \"a  \\u00e9\\n\", \"n\": 1.0\r\n}"))
	f.Equal(f.raw(h.ID.String()), `{ "content": "\u00e9 <b>",  "role": "user" }`+"\n"+`{"role": "user","content": "a  \u00e9\n", "n": 1.0}`+"\n")
}

func TestReadableMessages(t *testing.T) {
	f := inMemory(t)
	h := f.add(start,
		messagetest.Parse(`{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"c2ln"},{"type":"text","text":"Looking."},
			{"type":"tool_use","id":"1","name":"read","input":{"path":"a.go","lines":[1,2]}}]}`),
		messagetest.Parse(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","is_error":true,"content":"no\r\n\u001b[0mfile"}]}`))
	f.Equal(f.page(Expansion{Handle: h.ID.String()}).String(), "["+h.Appended[0].String()+` message 0, assistant]
(thinking)
Hm.
Looking.
(call read)
path: a.go
lines[0]: 1
lines[1]: 2

[`+h.Appended[1].String()+` message 1, tool]
(failed result)
no
␛[0mfile
`)
}

func TestPagesFitAndLoseNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	f := inMemory(t)
	h := f.add(start, slices.Concat(chatter(1, 20, 40), []*message.Message{
		user(""), user(messagetest.Prose(random, 3000)), user(messagetest.CJK(random, 2000)),
		user(strings.Repeat("👩‍👩‍👧", 200)), user(strings.Repeat(" ", 5000)), user(strings.Repeat("\n", 3000)),
	}, chatter(2, 5, 40))...)
	for _, x := range []Expansion{{MaxTokens: MinPageTokens}, {MaxTokens: 700, Depth: Raw}, {MaxTokens: 1000, Query: "the file"}} {
		x.Handle = h.ID.String()
		var joined []Entry
		for more := true; more; more = x.Cursor != "" {
			page := f.page(x)
			if text := page.String(); token.Count(text) > x.MaxTokens || !utf8.ValidString(text) {
				t.Fatalf("a page of %d tokens, for %+v: %q", token.Count(text), x, text)
			}
			for _, e := range page.Entries {
				if e.Offset == 0 {
					joined = append(joined, e)
				} else {
					joined[len(joined)-1].Text += e.Text
				}
			}
			x.Cursor = page.Next
		}
		f.Equal(joined, f.entriesOf(x))
	}
}

func TestQueryComesFirst(t *testing.T) {
	f := inMemory(t)
	long := user(strings.Repeat("Nothing here.\n", 3000) + "The kiln was fired.\n" + strings.Repeat("Nor here.\n", 3000))
	h := f.add(start, user("one"), user("我们去北京吧"), user("the migrations"), long)
	for query, want := range map[string]int{"migration": 2, "北京": 1, "absent": 0} {
		f.Equal(f.page(Expansion{Handle: h.ID.String(), Query: query}).Entries[0].Index, want)
	}
	if page := f.page(Expansion{Handle: long.ID.String(), Query: "firing kilns"}); !strings.Contains(page.String(), "The kiln was fired.") {
		t.Errorf("the first page lacks the passage: %.200s", page)
	}
}

func TestCursorStartsAgainWhenASummaryArrives(t *testing.T) {
	f := inMemory(t)
	h := f.say(start, "one")
	chunk := store.Node{ID: storetest.ID("chunk"), Level: 1, Members: h.Appended, Length: 1, Digest: strings.Repeat("digest ", 500)}
	merge := store.Node{ID: storetest.ID("merge"), Level: 2, Members: []ident.ID{chunk.ID}, Length: 1}
	f.Commit(&store.Batch{Nodes: []store.Node{chunk, merge}})
	x := Expansion{Handle: merge.ID.String(), MaxTokens: MinPageTokens}
	x.Cursor = f.page(x).Next

	chunk.Summary = "A summary."
	f.OK(f.Store.Restore(t.Context(), 0, &store.Records{Nodes: []store.Node{chunk}}))
	f.Equal(f.page(x), Page{Entries: []Entry{{Handle: chunk.ID.String(), Kind: "summary", Messages: 1, Text: "A summary."}}})
}

func TestBadExpansionsSayWhatIsWrong(t *testing.T) {
	f := inMemory(t)
	handle := f.add(start, filler("a", maxRanked+1)...).ID.String()
	cursor := f.page(Expansion{Handle: handle}).Next
	for _, test := range []struct {
		Expansion
		want string
	}{
		{Expansion{Handle: "pleat:abc"}, "not a handle"},
		{Expansion{Handle: handle, MaxTokens: MinPageTokens - 1}, "200 or more"},
		{Expansion{Handle: handle, Depth: Raw + 1}, "not a depth"},
		{Expansion{Handle: handle, Query: "filler"}, "search within"},
		{Expansion{Handle: handle, Cursor: "2"}, "not a cursor"},
		{Expansion{Handle: handle, Cursor: "9999" + cursor}, "not a cursor"},
		{Expansion{Handle: handle, Cursor: cursor, Depth: Raw}, "not a cursor"},
	} {
		_, err := f.Expand(t.Context(), test.Expansion)
		if _, ok := errors.AsType[RequestError](err); !ok || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v gave %v, want a RequestError with %q", test.Expansion, err, test.want)
		}
	}
	_, err := f.Expand(t.Context(), Expansion{Handle: storetest.ID("unknown").String()})
	f.Is(err, store.ErrNotFound)
}
