package recall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

var start store.History

func TestFirstHit(t *testing.T) {
	onEachStore(t, func(f fixture) {
		f.add(start,
			user("The migrations were failing on Tuesday."),
			assistant("I will record where to go next."),
			user("See internal/store/record.go for parseHTTPRequest."),
			assistant("我们下周去北京看故宫博物院。"),
			user("東京タワーの近くで会いましょう。"),
			assistant("Try the Crème Brûlée, OR NOT."),
			messagetest.Parse(`{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"run_shell","arguments":"{\"cmd\":\"cd /tmp\\nrsync a => b\"}"}}]}`),
			messagetest.Parse(`{"role":"tool","tool_call_id":"1","content":"exit 23\n\u0045RR_4012: disk \"full\""}`),
		)
		for _, test := range []struct {
			Query
			want int
		}{
			{Query{Text: "why did the migration fail?"}, 0},
			{Query{Text: "record.go"}, 2},
			{Query{Text: "parse_http_request"}, 2},
			{Query{Text: "http"}, 2},
			{Query{Text: "故宫在哪里"}, 3},
			{Query{Text: "タワー"}, 4},
			{Query{Text: "creme brulee"}, 5},
			{Query{Text: `"creme* AND (col:' -- \`}, 5},
			{Query{Text: "or not"}, 5},
			{Query{Text: "rsync"}, 6},
			{Query{Text: "shell"}, 6},
			{Query{Text: "=>"}, 6},
			{Query{Text: "=>\n"}, 6},
			{Query{Text: "err 4012"}, 7},
			{Query{Text: "seHTTPRe", Match: Exact}, 2},
			{Query{Text: `ERR_4012: disk "full"`, Match: Exact}, 7},
			{Query{Text: `^ERR_\d+`, Match: Regexp}, 7},
			{Query{Text: `(?i)TUESDAY\.$`, Match: Regexp}, 0},
		} {
			if got := f.found(test.Query); len(got) == 0 || got[0] != test.want {
				f.Errorf("%+v found %v, want %d first", test.Query, got, test.want)
			}
		}
		for _, q := range []Query{{Text: "zebra"}, {Text: "tool_call_id", Match: Exact}, {Text: "tuesday", Match: Exact}, {Text: "T.esday", Match: Exact}} {
			f.Equal(f.found(q), []int{})
		}
	})
}

func TestSymbolsTellMessagesApart(t *testing.T) {
	f := inMemory(t)
	h := f.say(start, "the build in C++ ✅", "the build in C# ❌", "the build in C 🚀", "the build in 1.2", "the build in 2.1")
	for query, want := range map[string]int{"c++": 0, "C#": 1, "build ✅": 0, "🎉 ❌": 1, "2.1": 4} {
		f.Equal(f.found(Query{Text: query, Limit: 1}), []int{want})
		f.Equal(f.entriesOf(Expansion{Handle: h.ID.String(), Query: query})[0].Index, want)
	}
}

func TestACancelledReadStopsAtTheNextMessage(t *testing.T) {
	f := inMemory(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range readMessages(ctx, f.Store, f.say(start, "one", "two", "three").Appended) {
		errs = append(errs, err)
		cancel()
	}
	if !slices.Equal(errs, []error{nil, context.Canceled}) {
		t.Errorf("got %v, want one message and then the cancellation", errs)
	}
}

func TestBadQueriesSayWhatIsWrong(t *testing.T) {
	f := inMemory(t)
	for want, q := range map[string]Query{
		"empty":             {Text: " \n"},
		"shorten it":        {Text: strings.Repeat("x", maxQueryBytes+1)},
		"1 to 1000":         {Text: "x", Limit: MaxLimit + 1},
		"limit is -1":       {Text: "x", Limit: -1},
		"missing closing )": {Text: "a(", Match: Regexp},
		"has 2501 parts":    {Text: ".{0,1000}(a?){500}b", Match: Regexp},
		"has 3000 parts":    {Text: "(?:(?:abc){10}){100,}", Match: Regexp},
		"not a handle":      {Text: "x", Handle: "pleat:short"},
		"one of them":       {Text: "x", Handle: user("x").ID.String(), Conversation: "c"},
		"way of matching":   {Text: "x", Match: Regexp + 1},
	} {
		_, err := f.Search(t.Context(), q)
		if _, ok := errors.AsType[RequestError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a RequestError with %q", err, want)
		}
	}
	for _, q := range []Query{{Text: "x", Handle: user("x").ID.String()}, {Text: "x", Conversation: "c"}} {
		_, err := f.Search(t.Context(), q)
		f.Is(err, store.ErrNotFound)
	}
	f.Equal(f.found(Query{Text: strings.Repeat("x", maxQueryBytes), Limit: MaxLimit}), []int{})
	f.Equal(f.found(Query{Text: strings.Repeat("x", maxQueryBytes), Match: Exact}), []int{})
	f.Equal(f.found(Query{Text: ".{0,1000}(a?){500}", Match: Regexp}), []int{})
}

// filler returns distinct messages that match no query of these tests.
func filler(name string, count int) (messages []*message.Message) {
	for i := range count {
		messages = append(messages, assistant(fmt.Sprint("filler ", name, i)))
	}
	return messages
}

func TestRanking(t *testing.T) {
	apart := func(groups ...[]*message.Message) (all []*message.Message) {
		for i, group := range groups {
			all = slices.Concat(all, group, filler(fmt.Sprint("g", i), 20-len(group)))
		}
		return all
	}
	type group = []*message.Message
	for name, test := range map[string]struct {
		messages group
		query    string
		want     []int
	}{
		"the user's words come first": {
			apart(group{user("kiln one")}, group{assistant("kiln two")}), "kiln", []int{0, 20},
		},
		"of equals the latest comes first": {
			apart(group{assistant("kiln one")}, group{assistant("kiln two")}), "kiln", []int{20, 0},
		},
		"a neighbour lends its subject": {
			apart(group{assistant("kiln one"), assistant("glaze and many more words")}, group{assistant("kiln two")}, group{assistant("glaze, with yet many more words")}),
			"kiln glaze", []int{0, 20},
		},
		"hits are spread": {
			apart(group{assistant("kiln at a distance")}, group{assistant("kiln one"), assistant("kiln two"), assistant("kiln three")}),
			"kiln", []int{22, 0},
		},
		"a repeated passage gives way": {
			apart(group{assistant("the kiln, in a longer message")}, group{assistant("kiln one")}, group{assistant("kiln  one")}), "kiln", []int{40, 0},
		},
		"a repeated passage is better than none": {
			apart(group{assistant("kiln one")}, group{assistant("kiln  one")}), "kiln", []int{20, 0},
		},
		"an earlier search is no hit": {
			group{
				messagetest.Parse(`{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"mcp__pleat__pleat_search","input":{"query":"kiln"}}]}`),
				messagetest.Parse(`{"role":"tool","tool_call_id":"1","content":"<pleat-recalled> kiln"}`),
				assistant("the kiln, at last, in a longer message"),
			}, "kiln", []int{2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := inMemory(t)
			f.add(start, test.messages...)
			f.Equal(f.found(Query{Text: test.query, Limit: 2}), test.want)
		})
	}
}

func TestSpreadingDropsNoHit(t *testing.T) {
	f := inMemory(t)
	f.add(start, filler("a", 900)...)
	for _, match := range []Match{Words, Exact} {
		hits := f.search(Query{Text: "filler", Match: match, Limit: MaxLimit})
		f.Equal(len(hits), 900)
		if !slices.IsSortedFunc(hits, func(a, b Hit) int { return int(1e5 * (b.Score - a.Score)) }) {
			t.Error("the scores do not descend")
		}
	}
}

func TestScopeKeepsToItsBranch(t *testing.T) {
	onEachStore(t, func(f fixture) {
		trunk := append([]*message.Message{messagetest.System(dialect.Chat, "Be brief, quokka.")}, chatter(1, 60, 60)...)
		left := slices.Concat(trunk, []*message.Message{user("a quokka on the left")}, chatter(2, 41, 60)[1:])
		right := slices.Concat(trunk, chatter(3, 4, 60), []*message.Message{user("a quokka on the right")}, chatter(4, 41, 60)[1:])
		leftCut, leftHistory := f.fold(2000, left)
		rightCut, _ := f.fold(2000, right)

		for _, match := range []Match{Words, Exact, Regexp} {
			in := func(handle string) []int {
				return slices.Sorted(slices.Values(f.found(Query{Text: "quokka", Match: match, Handle: handle})))
			}
			f.Equal(in(""), []int{0, 61, 65})
			f.Equal(in(leftCut.String()), []int{0, 61})
			f.Equal(in(leftHistory.String()), []int{0, 61})
			f.Equal(in(rightCut.String()), []int{0, 65})
			f.Equal(in(right[65].ID.String()), []int{65})
			var inNodes []int
			for _, node := range f.entriesOf(Expansion{Handle: rightCut.String()}) {
				inNodes = append(inNodes, in(node.Handle)...)
			}
			f.Equal(inNodes, []int{65})
		}
	})
}

func TestScopedIndexIsInThatHistory(t *testing.T) {
	onEachStore(t, func(f fixture) {
		f.say(start, "shared quokka")
		h := f.say(start, "one", "two", "shared quokka", "three", "shared quokka")
		lead := messagetest.System(dialect.Chat, "Be brief.")
		named := store.Named{Name: "notes", Version: 1, History: h.ID}
		named.Lead = append(named.Lead, lead.ID)
		f.Commit(&store.Batch{Messages: []store.Message{{ID: lead.ID, Raw: lead.Raw}}, Move: &store.Move{To: named}})

		f.Equal(f.found(Query{Text: "quokka"}), []int{0})
		f.Equal(f.found(Query{Text: "quokka", Handle: h.ID.String()}), []int{2})
		f.Equal(f.found(Query{Text: "quokka", Conversation: "notes"}), []int{3})

		named.Version, named.History = 2, f.say(h, "a wombat").ID
		f.Commit(&store.Batch{Move: &store.Move{To: named, From: h.ID}})
		f.Equal(f.found(Query{Text: "wombat", Conversation: "notes"}), []int{6})
		f.Equal(f.found(Query{Text: "wombat", Handle: h.ID.String()}), []int{})
	})
}

func TestScopeThatGrewEqualsANewOne(t *testing.T) {
	f := inMemory(t)
	f.say(start, "quokka stored elsewhere first")
	trunk := f.say(start, "quokka one", "two")
	left := f.say(trunk, "quokka left", "quokka one")
	right := f.say(trunk, "quokka right", "three", "four", "quokka stored elsewhere first")
	for _, h := range []store.History{trunk, left, right, trunk, right, f.say(left, "quokka again"), left} {
		q := Query{Text: "quokka", Handle: h.ID.String()}
		f.Equal(f.search(q), newFixture(t, f.Store).search(q))
	}
}

func TestTenantsNeverCross(t *testing.T) {
	onEachStore(t, func(f fixture) {
		h := f.say(start, "a quokka")
		f.Equal(f.found(Query{Text: "quokka"}), []int{0})
		other := newFixture(f.TB, f.Store.Tenant("other"))
		other.say(start, "a wombat")
		f.Equal(other.found(Query{Text: "quokka"}), []int{})
		f.Equal(f.found(Query{Text: "wombat"}), []int{})
		_, err := other.Search(f.Context(), Query{Text: "quokka", Handle: h.ID.String()})
		f.Is(err, store.ErrNotFound)
		_, err = other.Expand(f.Context(), Expansion{Handle: user("a quokka").ID.String()})
		f.Is(err, store.ErrNotFound)
	})
}

func TestSnippetShowsTheBestPassage(t *testing.T) {
	for _, padding := range []string{"lorem ipsum\n", "长", "x"} {
		f := inMemory(t)
		pad := strings.Repeat(padding, 500)
		f.say(start, "kiln "+pad+" the kiln\treached \x1b[1mcone six "+pad+" cone")
		for _, q := range []Query{{Text: "kiln cone"}, {Text: "reached", Match: Exact}} {
			got := f.search(q)[0].Snippet
			if !strings.Contains(got, "the kiln reached ␛[1mcone six") || !utf8.ValidString(got) || len(got) > record.SnippetBytes+12 ||
				!strings.HasPrefix(got, "…") || !strings.HasSuffix(got, "…") {
				t.Errorf("snippet for %q = %q", q.Text, got)
			}
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("héllo 東京 wor.ld", "東京", uint8(Words))
	f.Add(strings.Repeat("é ", 400), `$`, uint8(Regexp))
	f.Add("a\"b\\c", `"b\`, uint8(Exact))
	f.Fuzz(func(t *testing.T, text, query string, match uint8) {
		if !utf8.ValidString(text) {
			return
		}
		f := inMemory(t)
		f.say(start, text)
		hits, err := f.Search(t.Context(), Query{Text: query, Match: Match(match % 3)})
		if _, bad := errors.AsType[RequestError](err); bad {
			return
		}
		f.OK(err)
		if Match(match%3) == Exact && utf8.ValidString(query) && strings.Contains(text, query) != (len(hits) == 1) {
			t.Errorf("an exact search for %q in %q gave %v", query, text, hits)
		}
		if len(hits) == 1 && !utf8.ValidString(hits[0].Snippet) {
			t.Errorf("snippet %q splits a character", hits[0].Snippet)
		}
	})
}
