package inspect

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/store"
)

var packPattern = regexp.MustCompile(`<script type="application/gzip">([A-Za-z0-9+/=]*)</script>\n`)

// file returns a file's records by name, and all the rest of it.
func (r *rig) file(keys []store.StepKey) (records map[string]jsontext.Value, rest string) {
	var file strings.Builder
	if err := WriteFile(r.t.Context(), &file, r.Store(), keys, testPrices); err != nil {
		r.t.Fatal(err)
	}
	var packs [][]jsontext.Value
	for _, match := range packPattern.FindAllStringSubmatch(file.String(), -1) {
		text := must(io.ReadAll(must(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(match[1]))))))
		packs = append(packs, decode[[]jsontext.Value](text))
	}
	records = map[string]jsontext.Value{}
	for pack, names := range decode[[][]string](packs[len(packs)-1][0]) {
		for place, name := range names {
			records[name] = packs[pack][place]
		}
	}
	return records, packPattern.ReplaceAllString(file.String(), "")
}

func decode[T any](text []byte) (v T) { return must(v, json.Unmarshal(text, &v)) }

func TestFileHoldsWhatTheServerGives(t *testing.T) {
	r := newRig(t, engine.Config{})
	history := generate(dialect.Anthropic, messagetest.Options{Messages: 120, GiantTokens: 2500})
	history[0] = messagetest.User(dialect.Anthropic, "</script><!--records--><script>alert(1)</script>")
	_, keys, _ := r.replay(engine.Request{Format: dialect.Anthropic, Messages: history, Budget: 4000})
	records, rest := r.file(keys)
	if rest != thePage().opening("")+thePage().afterRecords {
		t.Error("something of the conversation is outside the packs")
	}

	o := r.openLatest()
	same := func(name string, served any) {
		t.Helper()
		if diff := cmp.Diff(decode[any](must(json.Marshal(served))), decode[any](records[name])); diff != "" {
			t.Fatalf("%s (-served +file):\n%s", name, diff)
		}
	}
	sameOthers := func(s *selection) {
		for id, m := range s.Others {
			same("other/"+id.String(), m)
		}
		s.Others = nil
	}
	same("overview", o)
	for number := 0; number*pageMessages < o.Messages; number++ {
		same(fmt.Sprint("page/", number), get[[]shownMessage](r, "page", "number", fmt.Sprint(number)))
	}
	nodes := o.Pyramid
	for i := range o.Steps {
		v := r.view(i)
		sameOthers(&v.selection)
		same(fmt.Sprint("view/", i), v)
		if !v.Cut.IsZero() {
			same("brief/"+v.Cut.String(), get[string](r, "brief", "cut", v.Cut.String()))
		}
		for _, b := range v.Bands {
			if b.Node != nil && !slices.Contains(nodes, *b.Node) {
				nodes = append(nodes, *b.Node)
			}
		}
	}
	for _, n := range nodes {
		same(fmt.Sprintf("node/%s/%d", n.ID, n.From), r.unfold(n))
	}
}

func TestFileHoldsNoOtherReplay(t *testing.T) {
	r := newRig(t, engine.Config{})
	request := engine.Request{Format: dialect.Chat, Messages: generate(dialect.Chat, messagetest.Options{Messages: 10, Plain: true}), Budget: 4000}
	request.Messages[0] = messagetest.System(dialect.Chat, "A prompt that is private.")
	r.replay(request)
	request.Messages[0] = messagetest.System(dialect.Chat, "A prompt to share.")
	_, keys, _ := r.replay(request)

	records, _ := r.file(keys)
	for name, record := range records {
		if strings.Contains(string(record), "private") {
			t.Errorf("%s holds the other replay's prompt", name)
		}
	}
	if steps := decode[overview](records["overview"]).Steps; len(steps) != len(keys) || !strings.Contains(string(records["page/0"]), "to share") {
		t.Errorf("the file has %d steps, want %d, and opens %.200s", len(steps), len(keys), records["page/0"])
	}
}
