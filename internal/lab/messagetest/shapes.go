package messagetest

import (
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

// Shapes has a message of each shape that pleat knows, and what it means. Pieces
// are written kind(id name):text, with ! for failed and * for fixed.
var Shapes = []struct {
	Raw    string
	Role   message.Role
	Format message.Format
	Traits message.Trait
	Pieces string
}{
	{`{"role":"user","content":"caf\u00e9"}`, message.User, message.Unknown, message.Text, "text:café"},
	{`{"role":"developer","content":[{"type":"text","text":"a"},{"type":"text","text":"b","cache_control":{}}]}`, message.System, message.Unknown, message.Text | message.CacheMark, "text:a | text:b"},
	{`{"role":"assistant","content":""}`, message.Assistant, message.Unknown, 0, "text:"},
	{`{"role":"user","content":[{"type":"hologram","caption":"a cube","sides":6}]}`, message.User, message.Unknown, 0, "other(hologram):caption: a cube\nsides: 6"},
	{"{\"role\":\"user\",\"role\":\"user\",\"content\":\"\xff\\ud800\"}", message.User, message.Unknown, message.Text, "text:\ufffd\ufffd"},

	{`{"role":"assistant","content":null,"reasoning_content":"hm","tool_calls":[{"id":"a","function":{"name":"ls","arguments":"{}"}},{"id":"b","custom":{"name":"sql","input":"select"}}]}`, message.Assistant, dialect.Chat, message.Call, "thinking:hm | call(a ls):{} | call(b sql):select"},
	{`{"role":"assistant","content":"ok","reasoning_details":[{"type":"reasoning.encrypted","data":"c2Vh","format":"v1"}]}`, message.Assistant, dialect.Chat, message.Text | message.Thinking, "thinking*: | text:ok"},
	{`{"role":"assistant","function_call":{"name":"ls","arguments":"{"}}`, message.Assistant, dialect.Chat, message.Call, "call(ls):{"},
	{`{"role":"function","name":"ls","content":"x"}`, message.Tool, dialect.Chat, message.Result, "result(ls):x"},
	{`{"role":"tool","tool_call_id":"a","content":{"rows": 2}}`, message.Tool, dialect.Chat, message.Result, `result(a):{"rows":2}`},
	{`{"role":"user","content":"hi","function_call":{"name":"","arguments":""}}`, message.User, dialect.Chat, message.Text, "text:hi | call:"},
	{`{"role":"assistant","refusal":"no"}`, message.Assistant, message.Unknown, message.Text, "text:no"},
	{`{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}`, message.User, dialect.Chat, message.Image, "media:image https://example.com/a.png"},

	{`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c2ln"},{"type":"redacted_thinking","data":"c2Vh"},{"type":"tool_use","id":"a","name":"ls","input":{"dir": "\u00e9"}}]}`, message.Assistant, dialect.Anthropic, message.Thinking | message.Call, `thinking*:hm | thinking*: | call(a ls):{"dir":"é"}`},
	{`{"role":"assistant","content":[{"type":"thinking","thinking":"unsigned","signature":""}]}`, message.Assistant, dialect.Anthropic, 0, "thinking:unsigned"},
	{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true},{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"x"},{"type":"image","source":{"type":"file","file_id":"f"}}]},{"type":"text","text":"go on"}]}`, message.User, dialect.Anthropic, message.Result | message.Image | message.Text, "result(a)!*: | result(b):x | media(b):image f | text:go on"},
	{`{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"web_search","input":{"query":"q"}},{"type":"web_search_tool_result","tool_use_id":"s","content":[{"type":"web_search_result","title":"T","encrypted_content":"c2Vh"}]}]}`, message.Assistant, dialect.Anthropic, 0, `other(s web_search):{"query":"q"} | other(s web_search_tool_result)*:title: T`},
	{`{"role":"user","content":[{"type":"document","source":{"type":"text","data":"terms"}}]}`, message.User, dialect.Anthropic, message.Image, "other(document):terms"},
	{`{"role":"assistant","content":[{"type":"compaction","content":"so far"}]}`, message.Assistant, dialect.Anthropic, message.Compaction, "other(compaction)*:so far"},
	{`{"role":"assistant","content":[{"type":"compaction","content":null}]}`, message.Assistant, dialect.Anthropic, 0, "other(compaction)*:"},
	{`{"role":"user","content":[{"type":"tool_use","id":"a","name":"ls","input":{}}]}`, message.User, dialect.Anthropic, 0, "call(a ls):{}"},
	{`{"role":"system","content":[{"type":"tool_result","tool_use_id":"a","content":"x"}]}`, message.System, dialect.Anthropic, 0, "result(a):x"},
	{`{"role":"system","content":[],"output_config":{"effort":"low"}}`, message.System, dialect.Anthropic, message.Lasting, ""},
	{`{"role":"system","content":"be brief","clear_at":"next_user_message"}`, message.System, dialect.Anthropic, message.Text | message.Passing, "text:be brief"},
	{`{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"text","text":"a reply saved whole"}]}`, message.Assistant, message.Unknown, message.Text, "text:a reply saved whole"},

	{`{"type":"reasoning","id":"rs","summary":[{"type":"summary_text","text":"hm"}],"encrypted_content":"c2Vh"}`, message.Assistant, dialect.Responses, message.Thinking, "thinking*:hm"},
	{`{"type":"function_call","call_id":"a","name":"ls","arguments":"{}","async":true}`, message.Assistant, dialect.Responses, message.Call, "call(a ls):{}"},
	{`{"type":"function_call_output","role":"tool","call_id":"a","output":"x"}`, message.Tool, dialect.Responses, message.Result, "result(a):x"},
	{`{"type":"shell_call","call_id":"a","action":{"commands":["ls"]}}`, message.Assistant, dialect.Responses, message.Call, `call(a shell_call)*:{"commands":["ls"]}`},
	{`{"type":"shell_call_output","call_id":"a","output":[{"stdout":"o","stderr":"e","outcome":{"type":"exit","exit_code":2}}]}`, message.Tool, dialect.Responses, message.Result, "result(a)!:o | result(a)!:e"},
	{`{"type":"local_shell_call_output","id":"a","output":"x"}`, message.Tool, dialect.Responses, message.Result, "result(a):x"},
	{`{"type":"computer_call_output","call_id":"a","output":{"type":"computer_screenshot","file_id":"f"}}`, message.Tool, dialect.Responses, message.Result | message.Image, "media(a)*:image f | result(a)*:"},
	{`{"type":"apply_patch_call_output","call_id":"a","status":"failed","output":"x"}`, message.Tool, dialect.Responses, message.Result, "result(a)!:x"},
	{`{"type":"mcp_approval_response","approval_request_id":"a","approve":false}`, message.Tool, dialect.Responses, message.Result, "result(a)!*:"},
	{`{"type":"teleport_call","call_id":"a"}`, message.Assistant, dialect.Responses, message.Call, "call(a teleport_call)*:"},
	{`{"type":"additional_tools","role":"developer","tools":[]}`, message.System, dialect.Responses, message.Lasting, `other(additional_tools)*:{"type":"additional_tools","role":"developer","tools":[]}`},
	{`{"type":"compaction","encrypted_content":"c2Vh"}`, message.Assistant, dialect.Responses, message.Compaction, "other(compaction)*:"},
	{`{"type":"item_reference","id":"rs"}`, message.Assistant, dialect.Responses, message.Opaque, ""},
	{`{"id":"rs"}`, message.Assistant, dialect.Responses, message.Opaque, ""},
	{`{"instructions":"be brief"}`, message.System, message.Unknown, message.Text, "text:be brief"},

	{`{"role":"model","parts":[{"text":"hm","thought":true},{"text":"So."},{"functionCall":{"name":"ls","args":{}},"thoughtSignature":"c2ln"}]}`, message.Assistant, dialect.Gemini, message.Text | message.Call, "thinking:hm | text:So. | call(ls#1 ls):{}"},
	{`{"role":"user","parts":[{"function_response":{"id":"a","name":"ls","response":{"error":"x"}}}]}`, message.User, dialect.Gemini, message.Result, "result(ls#1)!:x"},
	{`{"parts":[{"fileData":{"mimeType":"application/pdf","fileUri":"gs://a"}}]}`, message.User, dialect.Gemini, message.Image, "media:document gs://a"},
	{`{"role":"model","parts":[{"executableCode":{"code":"1"}}]}`, message.Assistant, dialect.Gemini, 0, "other*:code: 1"},
}
