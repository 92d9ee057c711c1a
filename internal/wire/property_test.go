package wire_test

import (
	"bytes"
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
