package record

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/token"
)

// checkClip clips m, checks what holds of every clip, and returns the result.
func checkClip(t *testing.T, m *message.Message, tokens int) *message.Message {
	t.Helper()
	texts := Clip(m, tokens, RecallUnknown)
	clipped := m.Replace(texts)
	if skeleton := m.Replace(Clip(m, 0, RecallUnknown)).Tokens(); clipped.Tokens() > max(tokens, skeleton) {
		t.Fatalf("%d tokens for a limit of %d and a skeleton of %d", clipped.Tokens(), tokens, skeleton)
	}
	if texts == nil {
		return m
	}
	if m.Tokens() <= tokens || clipped.Tokens() >= m.Tokens() {
		t.Fatalf("clipped %d tokens to %d for a limit of %d", m.Tokens(), clipped.Tokens(), tokens)
	}
	if !strings.Contains(string(clipped.Raw), m.ID.String()) {
		t.Fatalf("no handle in %s", clipped.Raw)
	}
	pieces := m.Pieces()
	for i, text := range texts {
		p := pieces[i]
		if p.Fixed || !utf8.ValidString(text) {
			t.Fatalf("piece %d is fixed, or %q is broken", i, text)
		}
		if p.Kind != message.CallPiece && p.Kind != message.MediaPiece && !strings.HasPrefix(text, p.Text[:min(len(p.Text), leastStartBytes)]) {
			t.Fatalf("piece %d lost its start: %q", i, text)
		}
	}
	return clipped
}

func result(texts ...string) *message.Message {
	var results []messagetest.Result
	for i, text := range texts {
		results = append(results, messagetest.Result{ID: fmt.Sprint("c", i), Text: text})
	}
	return messagetest.Results(dialect.Anthropic, results...)[0]
}

func TestClipComesCloseToItsLimit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var parallel []string
	for i := range 12 {
		parallel = append(parallel, messagetest.Prose(r, 20+i*i*30))
	}
	write := messagetest.Reply{Calls: []messagetest.Call{{ID: "c", Name: "write", Arguments: arguments{
		"content": strings.Repeat("\tprint(\"a\\tb\")\n", 5000), "path": "out/report.py",
	}}}}
	for name, m := range map[string]*message.Message{
		"prose":             result(messagetest.Prose(r, 20000)),
		"CJK":               result(messagetest.CJK(r, 20000)),
		"emoji":             result(strings.Repeat("👩‍🔬", 9000)),
		"a megabyte line":   result(strings.Repeat(`{"id":12,"ok":true},`, 50000)),
		"sparse then dense": result(strings.Repeat("-", 20000) + messagetest.CJK(r, 20000) + strings.Repeat(" ", 9000)),
		"parallel results":  result(parallel...),
		"arguments as JSON": write.Messages(dialect.Anthropic)[0],
		"arguments as text": write.Messages(dialect.Chat)[0],
		"text and an image": messagetest.Image(dialect.Chat, messagetest.Prose(r, 9000), 1000, 1000),
	} {
		for _, tokens := range []int{800, 4000} {
			t.Run(fmt.Sprint(name, "/", tokens), func(t *testing.T) {
				if got := checkClip(t, m, tokens).Tokens(); got > tokens || got < tokens*9/10 {
					t.Errorf("%d tokens", got)
				}
			})
		}
	}
}

func TestClipKeepsWhatMatters(t *testing.T) {
	hay := strings.Repeat("The build goes on as it did before.\n", 500)
	write := messagetest.Reply{Calls: []messagetest.Call{{ID: "c", Name: "edit", Arguments: arguments{"a": hay, "file": "notes", "z": hay}}}}
	for _, c := range []struct {
		message *message.Message
		want    []string
	}{
		{
			result("first words\n"+hay+"linking parse_header\nerror: out of space\n"+hay+"last words", "a small result"),
			[]string{"first words", "parse_header", "error: out of space", "last words", "bytes left out", "a small result"},
		},
		{messagetest.User(dialect.Chat, hay+"Never commit to main. "+hay), []string{"Never commit to main."}},
		{write.Messages(dialect.Chat)[0], []string{"file: notes"}},
		{messagetest.Image(dialect.Anthropic, "What is this?", 1000, 900), []string{"What is this?", "1000x900 left out"}},
	} {
		got := string(checkClip(t, c.message, 300).Raw)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("no %q in %s", want, got)
			}
		}
	}
}

func TestClipSharesOneHandleWhenRoomIsShort(t *testing.T) {
	var texts []string
	for range 100 {
		texts = append(texts, strings.Repeat("one more line of output\n", 50))
	}
	m := result(texts...)
	for tokens, handles := range map[int]int{2500: 1, 8000: 100} {
		clipped := checkClip(t, m, tokens)
		if got := strings.Count(string(clipped.Raw), m.ID.String()); got != handles || clipped.Tokens() > tokens {
			t.Errorf("%d handles in %d tokens, want %d in %d", got, clipped.Tokens(), handles, tokens)
		}
	}
}

func TestClipProperties(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 3))
			for _, m := range messagetest.Conversation(r, formats[seed%3], messagetest.Options{Tokens: 150, Compactions: true}) {
				tokens := r.IntN(m.Tokens() + 10)
				if first, again := checkClip(t, m, tokens), m.Replace(Clip(m, tokens, RecallUnknown)); first.ID != again.ID {
					t.Fatalf("%s, then %s", first.Raw, again.Raw)
				}
			}
		})
	}
}

func TestTranscript(t *testing.T) {
	s := (&script{format: dialect.Anthropic}).user("<system-reminder>x</system-reminder>Draw it.\nIn red.")
	s.messages = append(s.messages, messagetest.Reply{Thinking: "private", Signature: "c2ln", Text: "Drawing."}.Messages(s.format)...)
	s.shell("plot", "data:image/png;base64,"+strings.Repeat("iVBORw0K", 100)+" saved")
	s.shell("base64 a.png", strings.Repeat(strings.Repeat("iVBO", 19)+"\n", 9)+"all done")
	want := lines("Harness: x", "User: Draw it.", "  In red.", "Agent: Drawing.",
		"Agent called bash: command: plot", "Result of bash: data:image/png;base64,[800 bytes of encoded data] saved",
		"Agent called bash: command: base64 a.png", "Result of bash: [692 bytes of encoded data]", "  all done")
	if got := Transcript(s.messages, 1000); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTranscriptShortensTheLargestPart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	request := messagetest.Prose(r, 500)
	s := (&script{format: dialect.Chat}).user(request).shell("cat big", "START"+messagetest.CJK(r, 50000)+"END").agent("It is long.")
	got := Transcript(s.messages, 1000)
	for _, want := range []string{indented(request), "START", "bytes left out", "END\nAgent: It is long."} {
		if !strings.Contains(got, want) {
			t.Errorf("no %.40q in:\n%s", want, got)
		}
	}
	if tokens := token.Estimate(got); tokens > 1000 || tokens < 900 || !utf8.ValidString(got) {
		t.Errorf("%d tokens, or a split character:\n%s", tokens, got)
	}
}

func TestTranscriptProperties(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 5))
		tokens := 1 + r.IntN(8000)
		got := Transcript(messagetest.Conversation(r, formats[seed%3], messagetest.Options{}), tokens)
		if got == "" || !utf8.ValidString(got) || token.Estimate(got) > tokens {
			t.Errorf("seed %d: empty, broken or over %d tokens:\n%s", seed, tokens, got)
		}
	}
}
