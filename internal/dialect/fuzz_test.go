package dialect_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tmaxmax/go-sse"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

// The bounds on what is read.
const maxTokens, maxFrameBytes = 1 << 30, 32 << 20

func checkUsage(t *testing.T, u api.Usage) {
	t.Helper()
	if min(u.Input, u.CacheRead, u.CacheWrite, u.Output) < 0 || max(u.Input, u.Output) > maxTokens || u.CacheRead > u.Input-u.CacheWrite {
		t.Fatalf("no request can have used %+v", u)
	}
}

// FuzzReply holds a reply to its bytes, however they arrive, and a stream's events to those of another SSE parser.
func FuzzReply(f *testing.F) {
	for _, c := range replies {
		f.Add(uint8(slices.Index(formats, c.format)), []byte(c.body), strings.Contains(c.body, "data:"))
	}
	f.Fuzz(func(t *testing.T, n uint8, body []byte, streamed bool) {
		format := formats[int(n)%len(formats)]
		atOnce, _ := drain(t, format, body, bytes.NewReader(body), streamed)
		trickled, _ := drain(t, format, body, iotest.OneByteReader(bytes.NewReader(body)), streamed)
		if checkUsage(t, atOnce.Usage()); atOnce.Usage() != trickled.Usage() {
			t.Fatalf("%+v at once, and %+v byte by byte", atOnce.Usage(), trickled.Usage())
		}
		// No provider ends a line with a bare carriage return, or marks the byte order twice.
		if !streamed || bytes.Count(body, []byte("\r")) > bytes.Count(body, []byte("\r\n")) || bytes.LastIndex(body, []byte("\uFEFF")) > 0 {
			return
		}
		var canonical []byte
		body = slices.Concat(body, []byte("\n\n"))
		for event, err := range sse.Read(bytes.NewReader(body), &sse.ReadConfig{MaxEventSize: len(body) + 1}) {
			if err != nil {
				t.Fatal(err)
			}
			canonical = append(canonical, "event: "+event.Type+"\ndata: "+strings.ReplaceAll(event.Data, "\n", "\ndata: ")+"\n\n"...)
		}
		if want, _ := drain(t, format, canonical, bytes.NewReader(canonical), true); atOnce.Usage() != want.Usage() {
			t.Fatalf("%q gives %+v, but as %q it gives %+v", body, atOnce.Usage(), canonical, want.Usage())
		}
	})
}

// FuzzUsage edits the JSON of one event, or of a whole reply.
func FuzzUsage(f *testing.F) {
	var parts []string
	for i, c := range replies {
		for j, line := range strings.Split(c.body, "\n\n") {
			parts = append(parts, strings.TrimPrefix(line, "data: "))
			f.Add(uint8(i), uint8(j), []byte{})
		}
	}
	grafter := messagetest.NewGrafter(parts...)
	f.Fuzz(func(t *testing.T, i, j uint8, script []byte) {
		c := replies[int(i)%len(replies)]
		lines := strings.Split(c.body, "\n\n")
		part := strings.TrimPrefix(lines[int(j)%len(lines)], "data: ")
		body := []byte(strings.Replace(c.body, part, grafter.Edit(part, script), 1))
		reply, _ := drain(t, c.format, body, bytes.NewReader(body), len(lines) > 1)
		checkUsage(t, reply.Usage())
	})
}

// FuzzMarkStable wants a mark to change nothing but the marks, and to take no slot that is not free.
func FuzzMarkStable(f *testing.F) {
	const (
		text     = `{"type":"text","text":"t"}`
		marked   = `{"type":"text","text":"t","cache_control":{"type":"ephemeral","ttl":"1h"}}`
		messages = `[{"role":"user","content":[` + text + `,` + text + `]},{"role":"user","content":"t"},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[` + marked + `]}]}]`
	)
	bodies := map[message.Format]string{
		dialect.Chat:      `{"prompt_cache_options":{"mode":"implicit"},"messages":` + messages + `}`,
		dialect.Responses: `{"prompt_cache_options":{"ttl":"12h"},"input":` + messages + `}`,
		dialect.Anthropic: `{"system":[` + marked + `],"cache_control":{"type":"ephemeral"},"messages":` + messages + `}`,
	}
	for format := range bodies {
		f.Add(uint8(slices.Index(formats, format)), uint8(0), uint8(1), []byte{})
		f.Add(uint8(slices.Index(formats, format)), uint8(1), uint8(0), []byte("an edit"))
	}
	donors := []string{bodies[dialect.Anthropic], bodies[dialect.Chat]}
	for _, s := range messagetest.Shapes {
		donors = append(donors, `{"messages":[`+s.Raw+`]}`)
	}
	grafter := messagetest.NewGrafter(donors...)
	f.Fuzz(func(t *testing.T, n, index, block uint8, script []byte) {
		format := formats[n%3]
		d, err := dialect.NewReader(0).Request(format, []byte(grafter.Edit(bodies[format], script)))
		if err != nil {
			return
		}
		view := dialect.MarkStable(d, d.Messages, int(index%4), int(block%4))
		before, after := dialect.Breakpoints(d, d.Messages), dialect.Breakpoints(d, view)
		changed := !slices.Equal(view, d.Messages)
		if changed && (before == 0 || before >= 4 || after <= before) ||
			!slices.EqualFunc(view, d.Messages, func(a, b *message.Message) bool { return a.ID == b.ID }) {
			t.Fatalf("%s, with %d marks, became %s, with %d", d.Render(d.Messages), before, d.Render(view), after)
		}
	})
}

// FuzzProbes edits what a server says of its models.
func FuzzProbes(f *testing.F) {
	donors := []string{
		`{"id":"m","max_input_tokens":200000}`,
		`{"data":[{"id":"m","max_model_len":-1,"context_window":1e30,"top_provider":{"context_length":8000}}]}`,
		`{"default_generation_settings":{"n_ctx":4096}}`,
		`{"models":[{"name":"m:latest","context_length":9223372036854775807}]}`,
	}
	for _, body := range donors {
		f.Add(body, []byte{})
	}
	grafter := messagetest.NewGrafter(donors...)
	f.Fuzz(func(t *testing.T, stock string, script []byte) {
		body := grafter.Edit(stock, script)
		for _, probe := range dialect.Probes("h", api.Route{Format: dialect.Anthropic}, "m") {
			if tokens, soon := probe.Read([]byte(body)); tokens < 0 || tokens > maxTokens || soon && tokens > 0 {
				t.Fatalf("%q at %s gives a window of %d, soon %v", body, probe.Path, tokens, soon)
			}
		}
	})
}
