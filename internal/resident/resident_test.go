package resident

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

const testBudget = 2000

func newServer(t testing.TB, config Config) *Server {
	engine, err := pleat.Open(t.Context(), pleat.Config{Store: ":memory:"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return New(engine, config)
}

type reply struct {
	ID     jsontext.Value `json:"id"`
	Result jsontext.Value `json:"result"`
	Error  failure        `json:"error"`
}

// serve sends input and checks that each line got one well-formed reply.
func serve(t *testing.T, s *Server, input string) (replies []reply) {
	t.Helper()
	var out bytes.Buffer
	if err := s.Serve(t.Context(), strings.NewReader(input), &out); err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(out.Bytes()) {
		var r reply
		if err := json.Unmarshal(line, &r, readOptions); err != nil || r.ID == nil || (r.Result == nil) == (r.Error.Code == "") {
			t.Fatalf("%.200q is not a reply: %v", line, err)
		}
		replies = append(replies, r)
	}
	if want := len(slices.Collect(strings.Lines(input))); len(replies) != want {
		t.Fatalf("got %d replies to %d lines", len(replies), want)
	}
	return replies
}

func call[Result any](t *testing.T, s *Server, format string, args ...any) (result Result) {
	t.Helper()
	r := serve(t, s, fmt.Sprintf(format, args...))[0]
	if err := json.Unmarshal(r.Result, &result, lenient); err != nil {
		t.Fatalf("%.100s: %+v, %v", format, r.Error, err)
	}
	return result
}

func history(turns int) (messages []string) {
	for i := range turns {
		messages = append(messages,
			fmt.Sprintf(`{"role":"user","content":"Look at file%d.go"}`, i),
			fmt.Sprintf(`{"role":"assistant","content":"%sIt defines widget%d."}`, strings.Repeat("I read it with care. ", 20), i))
	}
	return messages
}

func TestViewsAreTheLibrarys(t *testing.T) {
	appending, folding, library := newServer(t, Config{Budget: testBudget}), newServer(t, Config{}), newServer(t, Config{}).engine
	var raws []stdjson.RawMessage
	messages, refolds := history(40), 0
	for i, message := range messages {
		raws = append(raws, stdjson.RawMessage(message))
		call[done](t, appending, `{"op":"append","conversation":"c","messages":[%s]}`, message)
		if i%2 == 1 {
			continue
		}
		want, err := library.Fold(t.Context(), raws, pleat.Options{Budget: testBudget})
		if err != nil {
			t.Fatal(err)
		}
		if want.Refolded {
			refolds++
		}
		for _, got := range []viewResult{
			call[viewResult](t, appending, `{"op":"view","conversation":"c"}`),
			call[viewResult](t, folding, `{"op":"fold","budget":%d,"messages":[%s]}`, testBudget, strings.Join(messages[:i+1], ",")),
		} {
			if got.Tokens != want.Tokens || got.Handle != want.Handle || got.Refolded != want.Refolded ||
				fmt.Sprintf("%s", got.Messages) != fmt.Sprintf("%s", want.Messages) {
				t.Fatalf("after %d messages got %+v, want %+v", i+1, got, want)
			}
		}
	}
	if refolds == 0 {
		t.Error("nothing was folded")
	}
}

func TestMessagesComeBackAsTheyWent(t *testing.T) {
	const message = `{"role":"user","content":"\ud83d \u00e9 é <&> %s","extra":{"n":1.50,"n":12345678901234567890}}`
	got := call[viewResult](t, newServer(t, Config{Budget: testBudget}), `{"op":"fold","messages":[`+message+`]}`, "\u2028")
	if want := fmt.Sprintf(message, `\u2028`); string(got.Messages[0]) != want {
		t.Errorf("got %s, want %s", got.Messages[0], want)
	}
}

func TestReportsSteerLaterViews(t *testing.T) {
	s := newServer(t, Config{Budget: 20000, Model: "some-model"})
	view := func() viewResult { return call[viewResult](t, s, `{"op":"view","conversation":"c"}`) }
	call[done](t, s, `{"op":"append","conversation":"c","messages":[%s]}`, strings.Join(history(40)[:79], ","))
	first := view()
	call[done](t, s, `{"op":"usage","view":%d,"input":%d,"output":5}`, first.View, first.Tokens*3/2)
	second := view()
	if second.Tokens <= first.Tokens {
		t.Errorf("%d tokens before a report of more, and %d after", first.Tokens, second.Tokens)
	}
	call[done](t, s, `{"op":"overflow","view":%d,"tokens":%d,"limit":4000}`, second.View, second.Tokens)
	if third := view(); third.Tokens > 4000 {
		t.Errorf("%d tokens after an overflow at 4000", third.Tokens)
	}

	for s.lastView < maxOpenViews+1 {
		view()
	}
	for number, want := range map[int]string{1: codeNotFound, 2: "", maxOpenViews + 1: "", maxOpenViews + 2: codeNotFound} {
		if got := serve(t, s, fmt.Sprintf(`{"op":"usage","view":%d}`, number))[0].Error.Code; got != want {
			t.Errorf("usage of view %d: got %q, want %q", number, got, want)
		}
	}
}

const (
	hello       = `[{"role":"user","content":"hello"}]`
	rankRequest = `{"schema":"riido-short-behavior-claim-v1","request":"b","provenance":"p","candidates":[{"id":"a","text":"a"},{"id":"b","text":"b"}]}`
)

var helloHandle = messagetest.User(dialect.Chat, "hello").ID.String()

// exchanges are lines with the id, the code and a part of the reply that they get.
var exchanges = []struct{ line, id, code, has string }{
	{``, `null`, codeInvalidJSON, ""},
	{`{"id":1,"op":"view"`, `null`, codeInvalidJSON, ""},
	{`[1]`, `null`, codeInvalidJSON, ""},
	{`null`, `null`, codeInvalidJSON, ""},
	{`{"id":true,"op":"view"}`, `null`, codeInvalidRequest, "id"},
	{`{"id":null}`, `null`, codeUnknownOp, ""},
	{`{} {}`, `null`, codeInvalidJSON, ""},
	{strings.Repeat("[", 20000), `null`, codeInvalidJSON, ""},
	{`{"id":[1],"op":"view"}`, `null`, codeInvalidRequest, "id"},
	{`{"id":"` + strings.Repeat("i", maxIDBytes-1) + `"}`, `null`, codeInvalidRequest, "id"},
	{`{"id":"` + strings.Repeat("i", maxIDBytes-2) + `"}`, `"` + strings.Repeat("i", maxIDBytes-2) + `"`, codeUnknownOp, ""},
	{`{"op":1e999,"id":12345678901234567890}`, `12345678901234567890`, codeUnknownOp, ""},
	{`{"id":"a","op":"view","conversation":"c","budgte":1}`, `"a"`, codeInvalidRequest, `takes no "budgte"`},
	{`{"id":2,"op":"view","conversation":"c","budget":"9"}`, `2`, codeInvalidRequest, `"budget" has the wrong type`},
	{`{"id":3,"op":"fold","messages":` + hello + `}`, `3`, codeInvalidRequest, "budget"},
	{`{"id":4,"op":"fold","budget":100}`, `4`, codeInvalidRequest, "messages"},
	{`{"id":5,"op":"fold","budget":100,"format":"xml","messages":` + hello + `}`, `5`, codeInvalidRequest, "xml"},
	{`{"id":6,"op":"fold","budget":100,"system":"` + strings.Repeat("word ", 200) + `","messages":` + hello + `}`, `6`, codeTooLarge, "Budget:100"},
	{`{"id":7,"op":"append","messages":` + hello + `}`, `7`, codeInvalidRequest, "name"},
	{`{"id":8,"op":"append","conversation":"c"}`, `8`, codeInvalidRequest, "messages"},
	{`{"id":9,"op":"append","conversation":"c","messages":[{"role":"user","content":"lost"},7]}`, `9`, codeInvalidRequest, ""},
	{`{"id":10,"op":"append","conversation":"c","messages":` + hello + "}\r", `10`, "", "{}"},
	{`{"id":11,"op":"view","conversation":"c","budget":100,"system":null,"tools":null}`, `11`, "", `"messages":` + hello},
	{`{"id":12,"op":"usage","view":1,"input":-1}`, `12`, codeInvalidRequest, "negative"},
	{`{"id":13,"op":"overflow","view":99}`, `13`, codeNotFound, ""},
	{`{"id":14,"op":"rank","request":` + rankRequest + `}`, `14`, "", `"verification_order":[{"id":"b"`},
	{`{"id":15,"op":"rank","baseline":"fixed_order","request":` + rankRequest + `}`, `15`, "", `"verification_order":[{"id":"a"`},
	{`{"id":16,"op":"rank","baseline":"best","request":` + rankRequest + `}`, `16`, codeInvalidRequest, "baseline"},
	{`{"id":17,"op":"rank","request":{"schema":"","schema":""}}`, `17`, codeInvalidRequest, "duplicate_key"},
	{`{"id":18,"op":"search","conversation":"c","query":"Hello!"}`, `18`, "", `{"hits":[{"index":0,"handle":"pleat:`},
	{`{"id":19,"op":"search","query":"lost"}`, `19`, "", `{"hits":[]}`},
	{`{"id":20,"op":"search","query":"(","regexp":true}`, `20`, codeInvalidRequest, "RE2"},
	{`{"id":21,"op":"search","conversation":"d","query":"hello"}`, `21`, codeNotFound, ""},
	{`{"id":22,"op":"expand","handle":"` + helloHandle + `"}`, `22`, "", `"kind":"user","index":0,"text":"hello"}]}`},
	{`{"id":23,"op":"expand","raw":true,"handle":"` + helloHandle + `"}`, `23`, "", `"text":"{\"role\":`},
	{`{"id":24,"op":"expand"}`, `24`, codeInvalidRequest, "handle"},
	{`{"id":25,"op":"forget"}`, `25`, codeInvalidRequest, "conversation"},
	{`{"id":26,"op":"forget","conversation":"c"}`, `26`, "", "{}"},
	{`{"id":27,"op":"forget","conversation":"c"}`, `27`, codeNotFound, ""},
	{`{"id":28,"op":"expand","handle":"` + helloHandle + `"}`, `28`, codeNotFound, "forgotten"},
}

func TestOneProcessOutlivesEveryBadLine(t *testing.T) {
	var input strings.Builder
	for _, e := range exchanges {
		input.WriteString(e.line + "\n")
	}
	for i, got := range serve(t, newServer(t, Config{}), input.String()) {
		want := exchanges[i]
		if text := fmt.Sprintf("%s %+v", got.Result, got.Error); string(got.ID) != want.id || got.Error.Code != want.code || !strings.Contains(text, want.has) {
			t.Errorf("%.100s: got id %s and %s; want %s, %q, %q", want.line, got.ID, text, want.id, want.code, want.has)
		}
	}
}

func TestLineLimit(t *testing.T) {
	const limit, request = 1000, `{"op":"rank","request":` + rankRequest + `}`
	for size, want := range map[int]string{limit - 1: "", limit: "", limit + 1: codeLineTooLong, 100 * limit: codeLineTooLong} {
		got := serve(t, newServer(t, Config{MaxLineBytes: limit}), fmt.Sprintf("%*s\n%s", size, request, request))
		if got[0].Error.Code != want || got[1].Result == nil {
			t.Errorf("%d bytes, then a good line: got %+v", size, got)
		}
	}
}

func TestServeEndsWhenNobodyReads(t *testing.T) {
	reader, out := io.Pipe()
	_ = reader.Close()
	if err := newServer(t, Config{}).Serve(t.Context(), strings.NewReader("{}\n"), out); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// FuzzServe requires one reply for each line, and no input to pass for a fault of the store.
func FuzzServe(f *testing.F) {
	for _, e := range exchanges {
		if len(e.line) < 500 {
			f.Add(e.line)
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		const before = `{"op":"append","conversation":"c","messages":` + hello + "}\n" + `{"op":"view","conversation":"c","budget":100}` + "\n"
		for _, r := range serve(t, newServer(t, Config{}), before+input) {
			if r.Error.Code == codeInternal {
				t.Fatal(r.Error.Message)
			}
		}
	})
}
