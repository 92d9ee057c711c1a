package dialect_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// request reads the messages as a body, which it then overwrites as a pool would.
func request(tb testing.TB, r *dialect.Reader, f message.Format, messages []*message.Message) []*message.Message {
	body := messagetest.Body(f, "m", messages)
	d, err := r.Request(f, body)
	if err != nil {
		tb.Error(err)
		return nil
	}
	clear(body)
	if !bytes.Equal(messagetest.Lines(d.Messages), messagetest.Lines(messages)) || !sameIDs(d.Messages, messages) {
		tb.Errorf("%d messages came back changed", len(messages))
	}
	return d.Messages
}

func TestResentMessagesAreTheSame(t *testing.T) {
	r := dialect.NewReader(1 << 24)
	eachConversation(t, func(t *testing.T, f message.Format, messages []*message.Message) {
		var before []*message.Message
		for n := 1; n <= len(messages); n += 3 {
			got := request(t, r, f, append(messages[:n-1:n-1], messagetest.Marked(f, messages[n-1])))
			if !slices.Equal(got[:len(before)], before) {
				t.Fatalf("the first %d messages were parsed again", len(before))
			}
			before = got[:n-1]
		}
		r.Reset()
		if got := request(t, r, f, messages); got[0] == before[0] {
			t.Error("a message outlived Reset")
		}
	})
}

func TestConcurrentConversationsDoNotMix(t *testing.T) {
	r := dialect.NewReader(1 << 18) // small enough to evict all the time
	opening := messagetest.Conversation(rand.New(rand.NewPCG(0, 0)), dialect.Chat, messagetest.Options{Messages: 5, Tokens: 10})
	var agents sync.WaitGroup
	for seed := range uint64(200) {
		agents.Go(func() {
			own := messagetest.Conversation(rand.New(rand.NewPCG(seed, 1)), dialect.Chat, messagetest.Options{Messages: 16, Tokens: 10, NoImages: true})
			for n := range own {
				request(t, r, dialect.Chat, slices.Concat(opening, own[:n]))
				runtime.Gosched()
			}
		})
	}
	agents.Wait()
}

func TestAReaderKeepsWhatIsInUseAndFreesTheRest(t *testing.T) {
	const maxBytes, messageBytes = 200_000, 1000
	r := dialect.NewReader(maxBytes)
	opening := parse(question)
	kept := request(t, r, dialect.Chat, []*message.Message{opening})[0]
	var seen []weak.Pointer[message.Message]
	for conversation := range 100 {
		messages := []*message.Message{opening}
		for i := range 20 {
			messages = append(messages, messagetest.User(dialect.Chat, fmt.Sprint(conversation, i, strings.Repeat("x", messageBytes))))
		}
		got := request(t, r, dialect.Chat, messages)
		if got[0] != kept {
			t.Fatal("a message in constant use was evicted")
		}
		for _, m := range got[1:] {
			seen = append(seen, weak.Make(m))
		}
	}
	runtime.GC()
	alive := len(slices.DeleteFunc(seen, func(p weak.Pointer[message.Message]) bool { return p.Value() == nil }))
	if held := alive * messageBytes; held > maxBytes || held < maxBytes/3 {
		t.Errorf("the reader holds %d bytes of messages, and its bound is %d", held, maxBytes)
	}
	runtime.KeepAlive(r)
}

func TestBadRequests(t *testing.T) {
	r := dialect.NewReader(1 << 20)
	request(t, r, dialect.Chat, []*message.Message{parse(question), parse(answer)})
	for body, want := range map[string]string{
		`[]`:                                   "want '{'",
		`{"model":"m"}`:                        `"messages" must be a list`,
		`{"messages":[` + question:             "ends too soon",
		`{"messages":[` + question + `,{}]}`:   "message 1: not a message",
		`{"messages":[` + question + `]} more`: "want nothing more",
		`{"tools":[},"messages":[]}`:           "tools: not valid JSON",
	} {
		if _, err := r.Request(dialect.Chat, []byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
	const chained = `{"previous_response_id":"r"}`
	if d, err := r.Request(dialect.Responses, []byte(chained)); err != nil || string(d.Render(d.Messages)) != chained {
		t.Errorf("a request with no input did not pass: %v", err)
	}
}
