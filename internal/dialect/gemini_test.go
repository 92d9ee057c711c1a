package dialect_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/lab/messagetest"
	"github.com/pleat/pleat/internal/message"
)

func contents(t *testing.T, raws ...string) (messages []*message.Message) {
	t.Helper()
	for _, raw := range raws {
		m, err := dialect.Parse([]byte(raw))
		if err != nil || m.Format != dialect.Gemini {
			t.Fatalf("%s is not read as Gemini's: %v", raw, err)
		}
		messages = append(messages, m)
	}
	return messages
}

// onePixel is a PNG in the alphabet for URLs.
const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8Dw_wEABQAB_wpEPqUAAAAASUVORK5CYII="

func TestGeminisPartsAreReadAndClipped(t *testing.T) {
	for _, c := range []struct{ raw, pieces, clipped string }{
		{`{"parts":{"text":"hi"}}`, "0 hi", `{"parts":{"text":"X"}}`},
		{
			`{"role":"model","parts":[{"text":"hm","thought":true},{"functionCall":{"name":"ls","args":{"a":1}},"thoughtSignature":"c2ln"},{"function_call":{"name":"ls"}}]}`,
			`3 hm|1ls#1 {"a":1}|1ls#2 `,
			`{"role":"model","parts":[{"text":"X","thought":true},{"functionCall":{"name":"ls","args":{"clipped":"X"}},"thoughtSignature":"c2ln"},{"function_call":{"name":"ls"}}]}`,
		},
		{
			`{"role":"function","parts":[{"functionResponse":{"id":"a","name":"ls","response":{"output":"x"},"parts":[{"inlineData":{"mimeType":"image/png","data":"` + onePixel + `"}}]}},` +
				`{"functionResponse":{"name":"ls","response":{"n":1}}}]}`,
			`2ls#1 x|4ls#1 image 1x1|2ls#2 {"n":1}`,
			`{"role":"function","parts":[{"functionResponse":{"id":"a","name":"ls","response":{"output":"X"},"parts":[]}},{"functionResponse":{"name":"ls","response":{"clipped":"X"}}}]}`,
		},
		{`{"role":"user","parts":[{"file_data":{"mime_type":"video/mp4","file_uri":"gs://a"}}]}`, "4 video gs://a", `{"role":"user","parts":[{"text":"X"}]}`},
	} {
		m := contents(t, c.raw)[0]
		var pieces []string
		texts := map[int]string{}
		for i, p := range m.Pieces() {
			pieces, texts[i] = append(pieces, fmt.Sprint(int(p.Kind), p.CallID, " ", p.Text)), "X"
		}
		if got := strings.Join(pieces, "|"); got != c.pieces || m.WithoutThinking() != m {
			t.Errorf("%s: got %s", c.raw, got)
		}
		if got := m.Replace(texts).Raw; string(got) != c.clipped {
			t.Errorf("clipped to %s", got)
		}
	}
}

func TestGeminisRoundsHoldTheChunksOfAReply(t *testing.T) {
	const call, result = `{"role":"model","parts":[{"functionCall":{"name":"ls"}}]}`, `{"functionResponse":{"id":"own","name":"ls","response":{}}}`
	history := contents(t, `{"parts":[{"text":"Go."}]}`, `{"role":"model","parts":[{"text":"So."}]}`, call, call, `{"role":"model","parts":[{"text":""}]}`,
		`{"role":"user","parts":[`+result+`,`+result+`]}`, call, `{"parts":[`+result+`]}`)
	if rounds, faults := message.Rounds(history), message.Faults(history); !slices.Equal(rounds, []int{0, 1, 6}) || faults != nil {
		t.Errorf("the rounds start at %v, with the faults %v", rounds, faults)
	}
}

func TestOwnTextJoinsGeminisMessages(t *testing.T) {
	own := message.UserText(dialect.Gemini, "a")
	if parsed := contents(t, string(own.Raw))[0]; parsed.ID != own.ID || parsed.Weight != own.Weight {
		t.Errorf("%s is another message once it is stored", own.Raw)
	}
	const want = `{"parts":[{"text":"b"},{"text":"a"}],"role":"user"}`
	if got := message.Join(dialect.Gemini, contents(t, `{"parts":{"text":"b"},"role":"user"}`)[0], own); string(got.Raw) != want {
		t.Errorf("got %s", got.Raw)
	}
}

func TestGeminisRequests(t *testing.T) {
	const tools = `"tools":[{"functionDeclarations":[{"name":"ls"}]},{"mcpServers":[{"headers":{"key":"secret"}}]}]`
	for fields, want := range map[string]api.ToolUse{
		tools:                           api.FreeTools,
		`"tools":[{"googleSearch":{}}]`: api.NoRounds,
		tools + `,"tool_config":{"function_calling_config":{"mode":"ANY"}}`:                            api.RequiredTool,
		tools + `,"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["ls"]}}`: api.DirectedTools,
		tools + `,"generationConfig":{"responseMimeType":"application/json"}`:                          api.DirectedTools,
		tools + `,"generationConfig":{"candidateCount":2}`:                                             api.NoRounds,
	} {
		d := document(t, dialect.Gemini, `{"contents":[],`+fields+`}`)
		if got := dialect.ReadRequest(api.Route{Format: dialect.Gemini}, d).ToolUse; got != want || len(d.Preamble) != 1 || bytes.Contains(d.Preamble[0].Raw, []byte("secret")) {
			t.Errorf("%s: got %v, and the preamble %s", fields, got, d.Preamble[0].Raw)
		}
	}
	const body = `{"contents":[],"generation_config":{"max_output_tokens":9}}`
	settings := dialect.ReadRequest(api.Route{Format: dialect.Gemini}, document(t, dialect.Gemini, body))
	if got := string(settings.WithOutputCap([]byte(body), 5)); settings.OutputCap != 9 || got != strings.Replace(body, "9", "5", 1) {
		t.Errorf("a cap of %d became %s", settings.OutputCap, got)
	}
}

// A framed stream that is read to its end can be framed again, and then reads the same.
func FuzzFramings(f *testing.F) {
	request := &url.URL{Path: "/models/m:streamGenerateContent"}
	array := dialect.Of(dialect.Gemini).(api.Framer).Framing(request, "application/json")
	binary := dialect.Of(dialect.Anthropic).(api.Framer).Framing(request, "application/vnd.amazon.eventstream")
	const chunk = `{"candidates":[{"content":{"parts":[{"text":"a"},{"functionCall":{"name":"ls"}}]},"finishReason":"STOP"}]}`
	for _, framing := range []api.Framing{array, binary} {
		seed, _ := io.ReadAll(framing.Frames(strings.NewReader("data: " + chunk + "\n\nevent: error\ndata: {\"error\":{}}\n\nevent: ping\ndata: {}\n\n")))
		f.Add(seed)
		f.Add(seed[:len(seed)/2])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, framing := range []api.Framing{array, binary} {
			events, err := io.ReadAll(framing.Events(bytes.NewReader(body)))
			if err != nil || framing == array && !bytes.HasPrefix(body, []byte("[{")) {
				continue
			}
			again, err := io.ReadAll(framing.Events(framing.Frames(bytes.NewReader(events))))
			if err != nil || !bytes.Equal(again, events) {
				t.Errorf("%q became %q, %v", events, again, err)
			}
			d := dialect.Of(dialect.Gemini)
			reply, encoder := api.NewReply(d, &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(events))}, true), d.NewEncoder()
			for err == nil {
				var frame api.Frame
				frame, err = reply.Next()
				encoder.Write(nil, frame)
				d.WriteSaid(d.Assemble([]api.Frame{frame}))
			}
		}
	})
}

// FuzzGeminiRequest wants the tools and the output cap to be put where they are then read, and the messages to stay.
func FuzzGeminiRequest(f *testing.F) {
	stocks := []string{
		`{"contents":[{"parts":[{"text":"Go."}]}],"systemInstruction":{"parts":[{"text":"Be brief."}]},"generationConfig":{"maxOutputTokens":9},` +
			`"tools":[{"googleSearch":{}},{"functionDeclarations":[{"name":"ls"}]}],"toolConfig":{"functionCallingConfig":{"mode":"AUTO"}}}`,
		`{"generate_content_request":{"tools":[{"function_declarations":[{"name":"ls"}]}],"contents":[{"parts":{"text":"Go."}}]}}`,
	}
	for _, stock := range stocks {
		f.Add(stock, []byte{})
	}
	grafter, route := messagetest.NewGrafter(stocks...), api.Route{Format: dialect.Gemini}
	f.Fuzz(func(t *testing.T, stock string, script []byte) {
		d, err := dialect.NewReader(0).Request(dialect.Gemini, []byte(grafter.Edit(stock, script)))
		if err != nil {
			return
		}
		before := dialect.ReadRequest(route, d)
		body := dialect.Of(dialect.Gemini).Offer(d, d.Messages, []api.Tool{{Name: "added_by_pleat", Schema: []byte("{}")}})
		sent := document(t, dialect.Gemini, string(before.WithOutputCap(body, 5)))
		after := dialect.ReadRequest(route, sent)
		if !sameIDs(sent.Messages, d.Messages) || before.Tools != nil && !bytes.Contains(after.Tools, []byte("added_by_pleat")) || after.OutputCap != 5 && after.OutputCap != before.OutputCap {
			t.Fatalf("%s became %s", d.Data, sent.Data)
		}
	})
}
