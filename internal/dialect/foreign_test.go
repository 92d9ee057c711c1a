package dialect_test

import (
	"strings"
	"testing"

	"github.com/pleat/pleat/internal/dialect"
)

func TestForeignShapesAreRefusedByName(t *testing.T) {
	const plain = `{"role":"user","content":"Hi"}`
	for entry, name := range map[string]string{
		`{"id":"1","role":"user","parts":[{"type":"text","text":"Hi"}]}`:                       "UI message of Vercel",
		`{"role":"assistant","content":"Hi","toolInvocations":[{"toolName":"ls"}]}`:            "UI message of Vercel",
		`{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a"}]}`:               "model message of Vercel",
		`{"role":"tool","content":[{"type":"tool-result","toolCallId":"a"}]}`:                  "model message of Vercel",
		`{"role":"user","content":[{"type":"image","image":"AAAA"}]}`:                          "model message of Vercel",
		`{"lc":1,"type":"constructor","id":["HumanMessage"],"kwargs":{"content":"Hi"}}`:        "LangChain",
		`{"type":"human","data":{"content":"Hi"}}`:                                             "LangChain",
		`{"type":"tool","content":"ok","tool_call_id":"a"}`:                                    "LangChain",
		`{"role":"assistant","content":"","tool_calls":[{"id":"a","name":"ls","args":{}}]}`:    "LangChain",
		`{"kind":"request","parts":[{"part_kind":"user-prompt","content":"Hi"}]}`:              "Pydantic AI",
		`{"role":"user","content":[{"text":"Hi"}]}`:                                            "Bedrock",
		`{"role":"assistant","content":[{"type":"toolCall","id":"a"}]}`:                        "pi's own",
		`{"type":"function_call","callId":"a","name":"ls"}`:                                    "Agents SDK",
		`{"type":"TextMessage","source":"user","content":"Hi"}`:                                "AutoGen",
		`{"from":"human","value":"Hi"}`:                                                        "ShareGPT",
		`{"role":"user","blocks":[{"block_type":"text","text":"Hi"}]}`:                         "LlamaIndex",
		`{"role":"user","items":[{"content_type":"text","text":"Hi"}]}`:                        "Semantic Kernel",
		`{"role":"USER","message":"Hi"}`:                                                       `not in "content"`,
		`{"role":"user","content":"Hi","parts":[{"type":"text","text":"Hi"}]}`:                 "",
		`{"role":"assistant","content":[{"type":"tool_use","id":"a","input":{"type":"ai"}}]}`:  "",
		`{"role":"user","content":[{"type":"file","file":{"file_id":"a"}}],"source":"a form"}`: "",
	} {
		_, fileErr := dialect.ReadDocument([]byte(plain + "\n" + entry))
		errs := map[string]error{"line 2: ": fileErr}
		// What a reader remembers is refused again.
		reader := dialect.NewReader(1 << 20)
		for range 2 {
			_, errs["message 1: "] = dialect.List(reader, [][]byte{[]byte(plain), []byte(entry)})
		}
		for place, err := range errs {
			if name == "" && err != nil || name != "" && (err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), name)) {
				t.Errorf("%s: got %v, want %s%s", entry, err, place, name)
			}
		}
	}
}
