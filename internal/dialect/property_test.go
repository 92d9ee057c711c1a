package dialect_test

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/token"
)

func TestGeneratedMessages(t *testing.T) {
	eachConversation(t, func(t *testing.T, f message.Format, messages []*message.Message) {
		for _, m := range messages {
			checkMessage(t, m)
			respelled, err := jsontext.AppendFormat(nil, m.Raw, jsontext.Multiline(true), jsontext.EscapeForHTML(true))
			if err != nil {
				t.Fatal(err)
			}
			for _, same := range []*message.Message{parse(string(respelled)), messagetest.Marked(f, m)} {
				if same.ID != m.ID || same.Weight != m.Weight {
					t.Fatalf("%s differs from %s in ID or weight", same.Raw, m.Raw)
				}
			}
		}
	})
}

// checkMessage checks what holds of any message at all.
func checkMessage(t *testing.T, m *message.Message) {
	t.Helper()
	raw := bytes.Clone(m.Raw)
	floor, shares, texts := 3, 3, map[int]string{}
	for i, p := range m.Pieces() {
		shares += p.Tokens()
		switch p.Kind {
		case message.CallPiece:
			for _, a := range p.Arguments() {
				floor += token.Count(a.Value)
			}
		case message.MediaPiece:
		default:
			floor += token.Count(p.Text)
		}
		texts[i] = "clipped \"text\"\n"
	}
	if m.Tokens() < max(floor, shares) || m.Weight < 1 {
		t.Fatalf("%s counts %d and weighs %d, but its texts have %d and its pieces %d", m.Raw, m.Tokens(), m.Weight, floor, shares)
	}
	const structure = message.Call | message.Result | message.Thinking | message.Lasting | message.Compaction
	if clipped := m.Replace(texts); clipped.Role != m.Role || traits(clipped)&structure != traits(m)&structure ||
		clipped.Format == m.Format && !cmp.Equal(message.Faults([]*message.Message{m}), message.Faults([]*message.Message{clipped})) {
		t.Fatalf("clipping %s broke it: %s", m.Raw, clipped.Raw)
	}
	if bare := m.Unmarked(); bare.ID != m.ID || bare.Weight != m.Weight || bare.Has(message.CacheMark) {
		t.Fatalf("without its marks %s is %s", m.Raw, bare.Raw)
	}
	if bare := m.WithoutThinking(); bare != nil && bare.Has(message.Thinking) {
		t.Fatalf("without its thinking %s is %s", m.Raw, bare.Raw)
	}
	if words := m.UserWords(); words != nil && (words.Role == message.User && words.Has(message.Text) != m.Has(message.Text)) {
		t.Fatalf("the user's words in %s are %s", m.Raw, words.Raw)
	}
	parse(string(message.Join(m.Format, m, message.UserText(m.Format, "x"), m).Raw))
	if !bytes.Equal(raw, m.Raw) {
		t.Fatalf("%s was changed in place to %s", raw, m.Raw)
	}
}
