package wire_test

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/token"
	"github.com/pleat/pleat/internal/wire"
	"github.com/pleat/pleat/internal/wire/wiretest"
)

func TestGeneratedMessages(t *testing.T) {
	eachConversation(t, func(t *testing.T, f wire.Format, messages []*wire.Message) {
		for _, m := range messages {
			checkMessage(t, m)
			respelled, err := jsontext.AppendFormat(nil, m.Raw, jsontext.Multiline(true), jsontext.EscapeForHTML(true))
			if err != nil {
				t.Fatal(err)
			}
			for _, same := range []*wire.Message{parse(string(respelled)), wiretest.Marked(f, m)} {
				if same.ID != m.ID || same.Weight != m.Weight {
					t.Fatalf("%s differs from %s in ID or weight", same.Raw, m.Raw)
				}
			}
		}
	})
}

// checkMessage checks what holds of any message at all.
func checkMessage(t *testing.T, m *wire.Message) {
	t.Helper()
	raw := bytes.Clone(m.Raw)
	floor, shares, texts := 3, 3, map[int]string{}
	for i, p := range m.Pieces() {
		shares += p.Tokens()
		switch p.Kind {
		case wire.CallPiece:
			for _, a := range p.Arguments() {
				floor += token.Count(a.Value)
			}
		case wire.MediaPiece:
		default:
			floor += token.Count(p.Text)
		}
		texts[i] = "clipped \"text\"\n"
	}
	if m.Tokens() < max(floor, shares) || m.Weight < 1 {
		t.Fatalf("%s counts %d and weighs %d, but its texts have %d and its pieces %d", m.Raw, m.Tokens(), m.Weight, floor, shares)
	}
	const structure = wire.Call | wire.Result | wire.Thinking | wire.Lasting | wire.Compaction
	if clipped := m.Replace(texts); clipped.Role != m.Role || traits(clipped)&structure != traits(m)&structure ||
		clipped.Format == m.Format && !cmp.Equal(wire.Faults([]*wire.Message{m}), wire.Faults([]*wire.Message{clipped})) {
		t.Fatalf("clipping %s broke it: %s", m.Raw, clipped.Raw)
	}
	if bare := m.Unmarked(); bare.ID != m.ID || bare.Weight != m.Weight || bare.Has(wire.CacheMark) {
		t.Fatalf("without its marks %s is %s", m.Raw, bare.Raw)
	}
	if bare := m.WithoutThinking(); bare != nil && bare.Has(wire.Thinking) {
		t.Fatalf("without its thinking %s is %s", m.Raw, bare.Raw)
	}
	if words := m.UserWords(); words != nil && (words.Role == wire.User && words.Has(wire.Text) != m.Has(wire.Text)) {
		t.Fatalf("the user's words in %s are %s", m.Raw, words.Raw)
	}
	parse(string(wire.Join(m.Format, m, wire.UserText(m.Format, "x"), m).Raw))
	if !bytes.Equal(raw, m.Raw) {
		t.Fatalf("%s was changed in place to %s", raw, m.Raw)
	}
}

func FuzzParse(f *testing.F) {
	for _, raw := range knownMessages() {
		f.Add([]byte(raw))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		m, err := wire.Parse(raw)
		if err != nil {
			return
		}
		if !jsontext.Value(raw).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
			t.Fatalf("accepted %q", raw)
		}
		checkMessage(t, m)
	})
}

// TestGraftedMessages puts the parts of known messages where they do not belong,
// which changes of single bytes seldom do.
func TestGraftedMessages(t *testing.T) {
	type site struct {
		raw        string
		start, end int
	}
	var sites []site
	var names []string
	for _, raw := range knownMessages() {
		d := jsontext.NewDecoder(strings.NewReader(raw), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		var opened []int
		for {
			parent, length := d.StackIndex(d.StackDepth())
			kind := d.PeekKind()
			if kind == '"' && parent == '{' && length%2 == 0 {
				name, _ := d.ReadToken()
				names = append(names, strconv.Quote(name.String()))
			} else if kind == '}' || kind == ']' {
				_, _ = d.ReadToken()
				sites = append(sites, site{raw, opened[len(opened)-1], int(d.InputOffset())})
				opened = opened[:len(opened)-1]
			} else if kind == '{' || kind == '[' {
				_, _ = d.ReadToken()
				opened = append(opened, int(d.InputOffset())-1)
			} else if v, err := d.ReadValue(); err == nil {
				sites = append(sites, site{raw, int(d.InputOffset()) - len(v), int(d.InputOffset())})
			} else {
				break
			}
		}
	}

	r, accepted := rand.New(rand.NewPCG(1, 0)), 0
	const trials = 4000
	for range trials {
		stock, scion := sites[r.IntN(len(sites))], sites[r.IntN(len(sites))]
		graft := scion.raw[scion.start:scion.end]
		if stock.raw[stock.start] == '{' && r.IntN(2) == 0 { // as one more member
			graft = stock.raw[stock.start:stock.end-1] + "," + names[r.IntN(len(names))] + ":" + graft + "}"
		}
		if m, err := wire.Parse([]byte(stock.raw[:stock.start] + graft + stock.raw[stock.end:])); err == nil {
			accepted++
			checkMessage(t, m)
		}
	}
	if accepted < trials/2 {
		t.Errorf("only %d of %d grafts were messages", accepted, trials)
	}
}

func knownMessages() (known []string) {
	for _, s := range shapes {
		known = append(known, s.raw)
	}
	for _, r := range replacements {
		known = append(known, strings.ReplaceAll(r.raw, "BIG", strings.Repeat("a b ", 110)))
	}
	return known
}
