package rank

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// A plainRequest is a request as reflection reads and writes it.
type plainRequest struct {
	Schema     string           `json:"schema"`
	Request    string           `json:"request"`
	Candidates []plainCandidate `json:"candidates"`
	Provenance string           `json:"provenance"`
}

type plainCandidate struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

const sample = `{"schema":"riido-short-behavior-claim-v1","request":"keep the order of rows with equal keys",` +
	`"candidates":[{"id":"a","text":"reverse the rows before returning them"},{"id":"b","text":"stableSort keeps the order of equal keys"},` +
	`{"id":"c","text":"remove rows whose keys are empty"}],"provenance":"p"}`

func edited(t *testing.T, edit func(*plainRequest)) string {
	var q plainRequest
	if err := json.Unmarshal([]byte(sample), &q); err != nil {
		t.Fatal(err)
	}
	edit(&q)
	line, err := json.Marshal(q)
	if err != nil {
		t.Fatal(err)
	}
	return string(line)
}

// checkServed sends input alone and as a stream, with each kind of framing.
func checkServed(t *testing.T, input string, want error) {
	t.Helper()
	for _, serve := range []func(io.Reader, io.Writer, Baseline) error{ServeOne, ServeStream} {
		for _, framed := range []string{input + "\n", "\ufeff" + input + "\r\n"} {
			var out bytes.Buffer
			if err := serve(strings.NewReader(framed), &out, BM25); !errors.Is(err, want) || (out.Len() > 0) != (want == nil) {
				t.Errorf("%.300q: got %q and %v, want %v", framed, &out, err, want)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	with := func(edit func(*plainRequest, int)) func(int) string {
		return func(n int) string { return edited(t, func(q *plainRequest) { edit(q, n) }) }
	}
	type limit struct {
		most  int
		over  error
		empty error
		build func(n int) string
	}
	limits := map[string]limit{
		"request bytes": {12288, errTooLarge, errEmpty, func(n int) string { return (sample + strings.Repeat(" ", n))[:n] }},
		"candidates": {8, errCount, errCount, with(func(q *plainRequest, n int) {
			q.Candidates = nil
			for i := range n {
				q.Candidates = append(q.Candidates, plainCandidate{fmt.Sprint(i), "text"})
			}
		})},
		"id":         {64, errID, errID, with(func(q *plainRequest, n int) { q.Candidates[2].ID = strings.Repeat("i", n) })},
		"provenance": {128, errProvenance, errProvenance, with(func(q *plainRequest, n int) { q.Provenance = strings.Repeat("p", n) })},
	}
	for name, field := range map[string]func(*plainRequest) *string{
		"query": func(q *plainRequest) *string { return &q.Request },
		"text":  func(q *plainRequest) *string { return &q.Candidates[2].Text },
	} {
		limits[name+" words"] = limit{32, errWords, errWords, with(func(q *plainRequest, n int) { *field(q) = strings.Repeat("w ", n) + "?" })}
		limits[name+" raw bytes"] = limit{512, errTextBytes, errWords, with(func(q *plainRequest, n int) { *field(q) = ("w" + strings.Repeat("\n", n))[:n] })}
		limits[name+" normalized bytes"] = limit{512, errTextBytes, errWords, with(func(q *plainRequest, n int) {
			*field(q) = ("aBcD" + strings.Repeat("e", n))[:max(n-2, 0)] // gains two spaces
		})}
	}
	for name, l := range limits {
		t.Run(name, func(t *testing.T) {
			checkServed(t, l.build(0), l.empty)
			checkServed(t, l.build(l.most-1), nil)
			checkServed(t, l.build(l.most), nil)
			checkServed(t, l.build(l.most+1), l.over)
		})
	}
	checkServed(t, limits["candidates"].build(1), nil)
	checkServed(t, limits["text words"].build(1), nil)
	checkServed(t, limits["request bytes"].build(1<<20), errTooLarge)
}

var variants = []struct {
	old, new string
	want     error
}{
	{`"schema"`, `"\u0073chema"`, nil},
	{`keep`, `\ud83d\ude00 \"keep\" \ufffd`, nil},
	{`"a"`, `"9A._-"`, nil},
	{`"a"`, `"-a"`, errID},
	{`"a"`, `"é"`, errID},
	{`"a"`, `"c"`, errRepeatID},
	{`"id":"a",`, ``, errID},
	{`"p"`, `"p q"`, errProvenance},
	{`,"provenance":"p"`, ``, errProvenance},
	{`-v1`, `-v2`, errSchema},
	{`"schema"`, `"Schema"`, errUnknownKey},
	{`"id":"a"`, `"id":"a","note":""`, errUnknownKey},
	{`"id":"a"`, `"id":"a","\u0069d":"a"`, errRepeatKey},
	{`"provenance"`, `"candidates":[],"provenance"`, errRepeatKey},
	{`keep`, "\xff", errUnicode},
	{`keep`, `\ud800`, errUnicode},
	{`keep`, `\udc00\ud800`, errUnicode},
	{`"p"`, `null`, errType},
	{`"a"`, `1`, errType},
	{`[`, `[null,`, errType},
	{sample, `[]`, errType},
	{`"p"}`, `"p"`, errJSON},
	{`"p"}`, `"p",}`, errJSON},
	{`"p"}`, `"p"} {}`, errJSON},
	{`"p"}`, `"p"}}`, errJSON},
	{`}]`, `},]`, errJSON},
	{`},{`, `}{`, errJSON},
	{`},{`, "} ,\t{ ", nil},
	{`"id":"a"`, `"id""a"`, errJSON},
	{`keep`, "\t", errJSON},
	{`keep`, `\x`, errJSON},
	{`keys"`, `keys\\"`, nil},
	{`"p"}`, `"p\`, errJSON},
}

func TestVariants(t *testing.T) {
	for _, v := range variants {
		checkServed(t, strings.Replace(sample, v.old, v.new, 1), v.want)
	}
}

func TestHashes(t *testing.T) {
	const line = `{"candidates":[{"text":"aB\n","id":"i"}],"provenance":"pp","request":"Q!","schema":"riido-short-behavior-claim-v1"}`
	size := func(n byte) string { return "\x00\x00\x00\x00\x00\x00\x00" + string(n) }

	input := size(29) + RequestSchema + size(2) + "Q!" + size(2) + "pp" + size(1) + "i" + size(3) + "aB\n"
	want := fmt.Sprintf(`{"schema":"riido-shortclaim-order-v1","status":"unverified_heuristic","baseline":"narrow_rule","input_sha256":"%x",`+
		`"fallback_reason":"unsupported_rule_request","verification_order":[{"id":"i","score":0}]}`, sha256.Sum256([]byte(input)))
	if got, err := new(Responder).Append(nil, []byte(line), NarrowRule); string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}

	features := size(26) + "riido-resident-features-v1" + size(1) + size(1) + "q" + size(3) + "a b"
	if got, err := FeaturesOf([]byte(line)); got != (Features{1, sha256.Sum256([]byte(features))}) {
		t.Errorf("got features %x, %v", got, err)
	}
}

func TestStreamStopsAtTheFirstBadLine(t *testing.T) {
	var out bytes.Buffer
	err := ServeStream(strings.NewReader(sample+"\n"+sample+"\n{\n"+sample), &out, BM25)
	if answers := strings.Count(out.String(), "\n"); answers != 2 || !errors.Is(err, errJSON) {
		t.Errorf("got %d answers and %v", answers, err)
	}
}

func TestAllocations(t *testing.T) {
	var r Responder
	request, response := []byte(sample), make([]byte, 0, 1024)
	for _, baseline := range Baselines {
		if n := testing.AllocsPerRun(100, func() { _, _ = r.Append(response, request, baseline) }); n > 0 {
			t.Errorf("%s allocates %v times a request", baseline, n)
		}
	}
}

// FuzzRespond holds the decoder to the JSON library's reading of the same
// bytes, and a used Responder to the ranking of the bare texts.
func FuzzRespond(f *testing.F) {
	for _, v := range variants {
		f.Add([]byte(strings.Replace(sample, v.old, v.new, 1)))
	}
	f.Add([]byte(`{"schema":"` + RequestSchema + `","provenance":"p","request":"behavior-v1: if a<b then keep else reject x",` +
		`"candidates":[{"id":"a","text":"behavior-v1: if not a then keep else remove; if b then accept else not keep"}]}`))
	var r Responder
	f.Fuzz(func(t *testing.T, line []byte) {
		var q plainRequest
		plainErr := json.Unmarshal(line, &q, json.RejectUnknownMembers(true))
		for _, baseline := range Baselines {
			response, err := r.Append(nil, line, baseline)
			if err != nil {
				malformed := slices.Contains([]error{errJSON, errUnicode, errUnknownKey, errRepeatKey}, err)
				if _, fixed := errors.AsType[*Error](err); !fixed || malformed && plainErr == nil {
					t.Fatalf("refused with %v; the library says %v", err, plainErr)
				}
				return
			}
			var got struct {
				Order []struct {
					ID    string  `json:"id"`
					Score float64 `json:"score"`
				} `json:"verification_order"`
			}
			if err := errors.Join(plainErr, json.Unmarshal(response, &got)); err != nil || len(got.Order) != len(q.Candidates) {
				t.Fatalf("answered %s: %v", response, err)
			}
			var texts []string
			for _, c := range q.Candidates {
				texts = append(texts, c.Text)
			}
			want := Order(baseline, q.Request, texts)
			checkOrder(t, want, len(texts))
			for i, w := range want {
				if got.Order[i].ID != q.Candidates[w.Index].ID || got.Order[i].Score != w.Score {
					t.Fatalf("answered %s, want %v", response, want)
				}
			}
		}
	})
}
