package dialect_test

import (
	"slices"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// arriving reads a body that comes in parts of that size.
func arriving(r *dialect.Reader, f message.Format, body []byte, partBytes int) (*api.Document, error) {
	arrival := r.Arrival(f)
	for n := partBytes; n < len(body); n += partBytes {
		arrival.Advance(body[:n:n])
	}
	return arrival.Request(body)
}

func TestABodyReadsTheSameWhileItArrives(t *testing.T) {
	eachConversation(t, func(t *testing.T, f message.Format, messages []*message.Message) {
		r, body := dialect.NewReader(1<<24), messagetest.Body(f, "m", messages)
		for _, partBytes := range []int{1000, 1, 37} {
			d, err := arriving(r, f, body, partBytes)
			if err != nil || !slices.Equal(d.Messages, request(t, r, f, messages)) {
				t.Fatalf("in parts of %d bytes, the messages differ: %v", partBytes, err)
			}
		}
	})
}

func TestAnArrivalIsNotMisled(t *testing.T) {
	const decoy, kept = `{"role":"user","content":"decoy"}`, `{"role":"user","content":"real"}`
	for body, valid := range map[string]bool{
		`{"metadata":{"messages":[` + decoy + `,` + decoy + `]},"messages":[` + kept + `],"model":"m"}`: true,
		`{"messages":[` + decoy + `,` + decoy + `],"messages" : [ ` + kept + ` ],"model":"m"}`:          true,
		`{"messages":[` + kept + ` ` + kept + `],"model":"m"}`:                                          false,
		`{"messages":[` + kept + `,],"model":"m"}`:                                                      false,
	} {
		d, err := arriving(dialect.NewReader(1<<20), dialect.Chat, []byte(body), 1)
		if (err == nil) != valid || valid && (len(d.Messages) != 1 || string(d.Messages[0].Raw) != kept) {
			t.Errorf("%s gives %v, %v", body, d, err)
		}
	}
}
