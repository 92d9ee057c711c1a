package fake

import "github.com/go-json-experiment/json/jsontext"

// These are the shapes on the wire. Requests and replies share them, and so do
// the provider and the client. A pointer tells an empty value from none.

// A wirePart is a content block or part in any of the APIs.
type wirePart struct {
	Type        string         `json:"type,omitzero"`
	Text        *string        `json:"text,omitzero"`
	Annotations jsontext.Value `json:"annotations,omitzero"`
	Thinking    *string        `json:"thinking,omitzero"`
	Signature   *string        `json:"signature,omitzero"`
	Data        string         `json:"data,omitzero"`
	ID          string         `json:"id,omitzero"`
	Name        string         `json:"name,omitzero"`
	Input       jsontext.Value `json:"input,omitzero"`
	PartialJSON string         `json:"partial_json,omitzero"`
	ToolUseID   string         `json:"tool_use_id,omitzero"`
	Content     jsontext.Value `json:"content,omitzero"`
	IsError     bool           `json:"is_error,omitzero"`
	Source      jsontext.Value `json:"source,omitzero"`
	ImageURL    jsontext.Value `json:"image_url,omitzero"`
	StopReason  string         `json:"stop_reason,omitzero"`
	cacheMark
}

type cacheMark struct {
	CacheControl *cacheControl `json:"cache_control,omitzero"`
	Breakpoint   *breakpoint   `json:"prompt_cache_breakpoint,omitzero"`
}

type breakpoint struct {
	Mode string `json:"mode"`
}

type cacheControl struct {
	Type string `json:"type"`
	TTL  string `json:"ttl,omitzero"`
}

type wireSource struct {
	Type      string `json:"type,omitzero"`
	MediaType string `json:"media_type,omitzero"`
	Data      string `json:"data,omitzero"`
	URL       string `json:"url,omitzero"`
}

// A wireMessage is an Anthropic or Chat message, or a Chat delta.
type wireMessage struct {
	Role       string         `json:"role,omitzero"`
	Content    jsontext.Value `json:"content,omitzero"`
	Reasoning  *string        `json:"reasoning_content,omitzero"`
	ToolCalls  []wireToolCall `json:"tool_calls,omitzero"`
	ToolCallID string         `json:"tool_call_id,omitzero"`
}

type wireToolCall struct {
	Index    *int   `json:"index,omitzero"`
	ID       string `json:"id,omitzero"`
	Type     string `json:"type,omitzero"`
	Function struct {
		Name      string `json:"name,omitzero"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra struct {
		Google struct {
			Signature string `json:"thought_signature"`
		} `json:"google"`
	} `json:"extra_content,omitzero"`
}

// A wireItem is an item of the Responses API.
type wireItem struct {
	Type      string         `json:"type,omitzero"`
	ID        string         `json:"id,omitzero"`
	Status    string         `json:"status,omitzero"`
	Role      string         `json:"role,omitzero"`
	Content   jsontext.Value `json:"content,omitzero"`
	Summary   jsontext.Value `json:"summary,omitzero"`
	Encrypted string         `json:"encrypted_content,omitzero"`
	CallID    string         `json:"call_id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Namespace string         `json:"namespace,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Input     jsontext.Value `json:"input,omitzero"`
	Output    jsontext.Value `json:"output,omitzero"`
	Tools     jsontext.Value `json:"tools,omitzero"`
}

type wireTool struct {
	Type        string         `json:"type,omitzero"`
	Name        string         `json:"name,omitzero"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"input_schema,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Function    *wireTool      `json:"function,omitzero"`
	Tools       []wireTool     `json:"tools,omitzero"` // of a namespace
	Deferred    bool           `json:"defer_loading,omitzero"`
	cacheMark
}

// wireUsage has the fields of all three APIs.
type wireUsage struct {
	Input         *int           `json:"input_tokens,omitzero"`
	Output        *int           `json:"output_tokens,omitzero"`
	CacheRead     *int           `json:"cache_read_input_tokens,omitzero"`
	CacheWrite    *int           `json:"cache_creation_input_tokens,omitzero"`
	Prompt        *int           `json:"prompt_tokens,omitzero"`
	Completion    *int           `json:"completion_tokens,omitzero"`
	Total         int            `json:"total_tokens,omitzero"`
	InputDetails  *cacheDetails  `json:"input_tokens_details,omitzero"`
	PromptDetails *cacheDetails  `json:"prompt_tokens_details,omitzero"`
	OutputDetails *outputDetails `json:"output_tokens_details,omitzero"`
}

type cacheDetails struct {
	Read  int `json:"cached_tokens"`
	Write int `json:"cache_write_tokens"`
}

type outputDetails struct {
	Reasoning int `json:"reasoning_tokens"`
}

type tokenCount struct {
	Input int `json:"input_tokens"`
}

// A wireReply is an Anthropic message, a Chat completion or chunk, or a response.
type wireReply struct {
	ID              string           `json:"id,omitzero"`
	Type            string           `json:"type,omitzero"`
	Object          string           `json:"object,omitzero"`
	Created         int64            `json:"created,omitzero"`
	CreatedAt       int64            `json:"created_at,omitzero"`
	Status          string           `json:"status,omitzero"`
	Role            string           `json:"role,omitzero"`
	Model           string           `json:"model,omitzero"`
	Content         []wirePart       `json:"content,omitzero"`
	Choices         []wireChoice     `json:"choices,omitzero"`
	Output          []wireItem       `json:"output,omitzero"`
	StopReason      string           `json:"stop_reason,omitzero"`
	Usage           *wireUsage       `json:"usage,omitzero"`
	Transformations []transformation `json:"input_transformations,omitempty"`
	Error           *wireError       `json:"error,omitzero"`
}

type wireChoice struct {
	Index        int          `json:"index"`
	Message      *wireMessage `json:"message,omitzero"`
	Delta        *wireMessage `json:"delta,omitzero"`
	FinishReason *string      `json:"finish_reason"`
}

type transformation struct {
	Type   string `json:"type"`
	Action string `json:"action,omitzero"`
	ID     string `json:"id,omitzero"`
	Path   string `json:"path,omitzero"`
	Reason string `json:"reason"`
}

type wireError struct {
	Type         string         `json:"type,omitzero"`
	Message      string         `json:"message"`
	Param        jsontext.Value `json:"param,omitzero"`
	Code         jsontext.Value `json:"code,omitzero"`
	PromptTokens int            `json:"n_prompt_tokens,omitzero"`
	Context      int            `json:"n_ctx,omitzero"`
}

// A wireEvent is an event of an Anthropic or Responses stream.
type wireEvent struct {
	Type         string         `json:"type"`
	Sequence     *int           `json:"sequence_number,omitzero"`
	Message      *wireReply     `json:"message,omitzero"`
	Response     *wireReply     `json:"response,omitzero"`
	Index        *int           `json:"index,omitzero"`
	OutputIndex  *int           `json:"output_index,omitzero"`
	ContentIndex *int           `json:"content_index,omitzero"`
	SummaryIndex *int           `json:"summary_index,omitzero"`
	ItemID       string         `json:"item_id,omitzero"`
	Block        *wirePart      `json:"content_block,omitzero"`
	Part         *wirePart      `json:"part,omitzero"`
	Item         *wireItem      `json:"item,omitzero"`
	Delta        jsontext.Value `json:"delta,omitzero"`
	Text         *string        `json:"text,omitzero"`
	Arguments    *string        `json:"arguments,omitzero"`
	Input        *string        `json:"input,omitzero"`
	Usage        *wireUsage     `json:"usage,omitzero"`
	Error        *wireError     `json:"error,omitzero"`
}

func deref[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
