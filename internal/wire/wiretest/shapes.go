package wiretest

import "github.com/pleat/pleat/internal/wire"

// Shapes has a message of each shape that pleat knows, and what it means. Pieces
// are written kind(id name):text, with ! for failed and * for fixed.
var Shapes = []struct {
	Raw    string
	Role   wire.Role
	Format wire.Format
	Traits wire.Trait
	Pieces string
}{
	{`{"role":"user","content":"caf\u00e9"}`, wire.User, wire.Unknown, wire.Text, "text:café"},
	{`{"role":"developer","content":[{"type":"text","text":"a"},{"type":"text","text":"b","cache_control":{}}]}`, wire.System, wire.Unknown, wire.Text | wire.CacheMark, "text:a | text:b"},
	{`{"role":"assistant","content":""}`, wire.Assistant, wire.Unknown, 0, "text:"},
	{`{"role":"user","content":[{"type":"hologram","caption":"a cube","sides":6}]}`, wire.User, wire.Unknown, 0, "other(hologram):caption: a cube\nsides: 6"},
	{"{\"role\":\"user\",\"role\":\"user\",\"content\":\"\xff\\ud800\"}", wire.User, wire.Unknown, wire.Text, "text:\ufffd\ufffd"},

	{`{"role":"assistant","content":null,"reasoning_content":"hm","tool_calls":[{"id":"a","function":{"name":"ls","arguments":"{}"}},{"id":"b","custom":{"name":"sql","input":"select"}}]}`, wire.Assistant, wire.Chat, wire.Call, "thinking:hm | call(a ls):{} | call(b sql):select"},
	{`{"role":"assistant","content":"ok","reasoning_details":[{"type":"reasoning.encrypted","data":"c2Vh","format":"v1"}]}`, wire.Assistant, wire.Chat, wire.Text | wire.Thinking, "thinking*: | text:ok"},
	{`{"role":"assistant","function_call":{"name":"ls","arguments":"{"}}`, wire.Assistant, wire.Chat, wire.Call, "call(ls):{"},
	{`{"role":"function","name":"ls","content":"x"}`, wire.Tool, wire.Chat, wire.Result, "result(ls):x"},
	{`{"role":"tool","tool_call_id":"a","content":{"rows": 2}}`, wire.Tool, wire.Chat, wire.Result, `result(a):{"rows":2}`},
	{`{"role":"user","content":"hi","function_call":{"name":"","arguments":""}}`, wire.User, wire.Chat, wire.Text, "text:hi | call:"},
	{`{"role":"assistant","refusal":"no"}`, wire.Assistant, wire.Unknown, wire.Text, "text:no"},
	{`{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}`, wire.User, wire.Chat, wire.Image, "media:image https://example.com/a.png"},

	{`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c2ln"},{"type":"redacted_thinking","data":"c2Vh"},{"type":"tool_use","id":"a","name":"ls","input":{"dir": "\u00e9"}}]}`, wire.Assistant, wire.Anthropic, wire.Thinking | wire.Call, `thinking*:hm | thinking*: | call(a ls):{"dir":"é"}`},
	{`{"role":"assistant","content":[{"type":"thinking","thinking":"unsigned","signature":""}]}`, wire.Assistant, wire.Anthropic, 0, "thinking:unsigned"},
	{`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true},{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"x"},{"type":"image","source":{"type":"file","file_id":"f"}}]},{"type":"text","text":"go on"}]}`, wire.User, wire.Anthropic, wire.Result | wire.Image | wire.Text, "result(a)!*: | result(b):x | media(b):image f | text:go on"},
	{`{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"web_search","input":{"query":"q"}},{"type":"web_search_tool_result","tool_use_id":"s","content":[{"type":"web_search_result","title":"T","encrypted_content":"c2Vh"}]}]}`, wire.Assistant, wire.Anthropic, 0, `other(s web_search):{"query":"q"} | other(s web_search_tool_result)*:title: T`},
	{`{"role":"user","content":[{"type":"document","source":{"type":"text","data":"terms"}}]}`, wire.User, wire.Anthropic, wire.Image, "other(document):terms"},
	{`{"role":"assistant","content":[{"type":"compaction","content":"so far"}]}`, wire.Assistant, wire.Anthropic, wire.Compaction, "other(compaction)*:so far"},
	{`{"role":"assistant","content":[{"type":"compaction","content":null}]}`, wire.Assistant, wire.Anthropic, 0, "other(compaction)*:"},
	{`{"role":"user","content":[{"type":"tool_use","id":"a","name":"ls","input":{}}]}`, wire.User, wire.Anthropic, 0, "call(a ls):{}"},
	{`{"role":"system","content":[{"type":"tool_result","tool_use_id":"a","content":"x"}]}`, wire.System, wire.Anthropic, 0, "result(a):x"},
	{`{"role":"system","content":[],"output_config":{"effort":"low"}}`, wire.System, wire.Anthropic, wire.Lasting, ""},
	{`{"role":"system","content":"be brief","clear_at":"next_user_message"}`, wire.System, wire.Anthropic, wire.Text | wire.Passing, "text:be brief"},
	{`{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"text","text":"a reply saved whole"}]}`, wire.Assistant, wire.Unknown, wire.Text, "text:a reply saved whole"},

	{`{"type":"reasoning","id":"rs","summary":[{"type":"summary_text","text":"hm"}],"encrypted_content":"c2Vh"}`, wire.Assistant, wire.Responses, wire.Thinking, "thinking*:hm"},
	{`{"type":"function_call","call_id":"a","name":"ls","arguments":"{}","async":true}`, wire.Assistant, wire.Responses, wire.Call, "call(a ls):{}"},
	{`{"type":"function_call_output","role":"tool","call_id":"a","output":"x"}`, wire.Tool, wire.Responses, wire.Result, "result(a):x"},
	{`{"type":"shell_call","call_id":"a","action":{"commands":["ls"]}}`, wire.Assistant, wire.Responses, wire.Call, `call(a shell_call)*:{"commands":["ls"]}`},
	{`{"type":"shell_call_output","call_id":"a","output":[{"stdout":"o","stderr":"e","outcome":{"type":"exit","exit_code":2}}]}`, wire.Tool, wire.Responses, wire.Result, "result(a)!:o | result(a)!:e"},
	{`{"type":"local_shell_call_output","id":"a","output":"x"}`, wire.Tool, wire.Responses, wire.Result, "result(a):x"},
	{`{"type":"computer_call_output","call_id":"a","output":{"type":"computer_screenshot","file_id":"f"}}`, wire.Tool, wire.Responses, wire.Result | wire.Image, "media(a)*:image f | result(a)*:"},
	{`{"type":"apply_patch_call_output","call_id":"a","status":"failed","output":"x"}`, wire.Tool, wire.Responses, wire.Result, "result(a)!:x"},
	{`{"type":"mcp_approval_response","approval_request_id":"a","approve":false}`, wire.Tool, wire.Responses, wire.Result, "result(a)!*:"},
	{`{"type":"teleport_call","call_id":"a"}`, wire.Assistant, wire.Responses, wire.Call, "call(a teleport_call)*:"},
	{`{"type":"additional_tools","role":"developer","tools":[]}`, wire.System, wire.Responses, wire.Lasting, `other(additional_tools)*:{"type":"additional_tools","role":"developer","tools":[]}`},
	{`{"type":"compaction","encrypted_content":"c2Vh"}`, wire.Assistant, wire.Responses, wire.Compaction, "other(compaction)*:"},
	{`{"type":"item_reference","id":"rs"}`, wire.Assistant, wire.Responses, wire.Opaque, ""},
	{`{"id":"rs"}`, wire.Assistant, wire.Responses, wire.Opaque, ""},
	{`{"instructions":"be brief"}`, wire.System, wire.Unknown, wire.Text, "text:be brief"},
}
