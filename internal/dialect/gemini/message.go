package gemini

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// roles has those that the API takes. Older clients answer calls as "function" or "tool".
var roles = map[string]message.Role{
	"": message.User, "user": message.User, "function": message.User, "tool": message.User, "model": message.Assistant,
}

func roleOf(m jsontree.Value) (message.Role, bool) {
	role, ok := roles[strings.ToLower(m.Get("role").Str())]
	return role, ok
}

// Claims leaves out the frameworks' messages that have parts too, which each say what they are.
func (gemini) Claims(m jsontree.Value) bool {
	parts := m.Get("parts")
	if parts == nil && m.Get("role").Str() != "model" || m.First("content", "type", "tool_calls", "tool_call_id") != nil {
		return false
	}
	if _, ok := roleOf(m); !ok || parts != nil && parts.Kind() != '[' && parts.Kind() != '{' {
		return false
	}
	return !slices.ContainsFunc(api.Parts(m), func(p jsontree.Value) bool { return p.First("type", "part_kind") != nil })
}

func (gemini) ReadBlock(api.Reading, jsontree.Value, string, message.Part) bool { return false }

func (gemini) Read(r api.Reading, m jsontree.Value) error {
	r.Role, _ = roleOf(m)
	r.Content = m.Get("parts")
	reading := partReading{Reading: r}
	for _, part := range api.Parts(m) {
		reading.read(part)
		r.Blocks++
		if !part.Is(message.ResultBlock) {
			r.Traits |= message.BesideResults
		}
	}
	return nil
}

// A partReading reads the parts of one message.
type partReading struct {
	api.Reading
	// named counts the calls or results of each tool so far.
	named map[string]int
}

// pairKey pairs a call with its result by their tool and their order, since either may have no id.
func (r *partReading) pairKey(name jsontree.Value) string {
	if r.named == nil {
		r.named = map[string]int{}
	}
	tool := name.Str()
	r.named[tool]++
	return tool + "#" + strconv.Itoa(r.named[tool])
}

// read prices a signature, but makes no piece of it: it is bound to no history, and must always come back.
func (r *partReading) read(part jsontree.Value) {
	signature := part.First("thoughtSignature", "thought_signature")
	signed := !signature.Empty()
	if signed {
		signature[0].Flags |= message.Unreadable
		r.Minor += api.SealedTokens(signature)
	}
	call, result := part.First("functionCall", "function_call"), part.First("functionResponse", "function_response")
	switch text := part.Get("text"); {
	case call != nil:
		name := call.Get("name")
		r.Add(message.Part{
			Kind: message.CallPiece, Form: message.InObject, Body: call.Get("args"), Name: name, CallID: call.Get("id"), PairKey: r.pairKey(name),
		})
		r.Link(message.Asks, name)
	case result != nil:
		part[0].Flags |= message.ResultBlock
		r.result(result)
	case r.media(part, message.Part{Form: message.InBlock, Fixed: signed}):
		r.Traits |= message.OwnMedia
	case text != nil && part.Get("thought").Kind() == 't':
		r.Text(text, nil, message.Part{Kind: message.ThinkingPiece})
	case text != nil && signed:
		r.Text(text, nil, message.Part{}) // without a holder, no edit removes the part
	case text != nil:
		r.Text(text, part, message.Part{})
	case len(part) > 2 || !signed:
		r.Other(part, message.InRecord, false)
	}
}

// result reads a response of one string, such as {"output":"..."}, as that text.
func (r *partReading) result(v jsontree.Value) {
	name, response := v.Get("name"), v.Get("response")
	p := message.Part{Kind: message.ResultPiece, Form: message.InObject, Body: response, PairKey: r.pairKey(name), Failed: !response.Get("error").Empty()}
	if len(response) == 2 && response[1:].Kind() == '"' {
		p.Form, p.Body = message.InString, response[1:]
	}
	r.Add(p)
	r.Link(message.Answers, name)
	for _, attached := range api.Parts(v) {
		r.media(attached, message.Part{Form: message.InAttachment, PairKey: p.PairKey})
	}
}

// media reads a part like like, if it is an image, a sound, a video or a document.
func (r *partReading) media(part jsontree.Value, like message.Part) bool {
	source := part.First("inlineData", "inline_data", "fileData", "file_data")
	if source == nil {
		return false
	}
	like.Body = part
	r.TypedMedia(like, source.First("mimeType", "mime_type").Str(), standardBase64(source.Get("data").Bytes()),
		source.First("displayName", "display_name", "fileUri", "file_uri").Str())
	return true
}

// standardBase64 undoes the alphabet for URLs, in which the Python SDK writes bytes.
func standardBase64(data []byte) []byte {
	if bytes.IndexByte(data, '-') < 0 && bytes.IndexByte(data, '_') < 0 {
		return data
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("-"), []byte("+")), []byte("_"), []byte("/"))
}
