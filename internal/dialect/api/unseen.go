package api

import (
	"bytes"
	"encoding/base64"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Encrypted text is priced by its length, less the envelope around it.
const (
	envelopeBytes       = 200
	sealedBytesPerToken = 4
)

// SealedTokens prices a string of encrypted text.
func SealedTokens(sealed jsontree.Value) int {
	return max(1, (base64.StdEncoding.DecodedLen(len(sealed.Bytes()))-envelopeBytes)/sealedBytesPerToken)
}

// conceal flags what no person could read within v, and prices the encrypted text and the media among it.
func conceal(v jsontree.Value) (tokens int) {
	for i := 0; i < len(v); i++ {
		inner := v[i : i+int(v[i].Size)]
		name := inner[0].Name
		switch sealed := sealedText(inner); {
		case inner.Is(message.Mark) || string(name) == clientMetadata:
		case sealed.Kind() == '"':
			sealed[0].Flags |= message.Sealed
			tokens += SealedTokens(sealed)
		case inner.Get("source").Get("type").Str() == "base64":
			_, price, _ := appraise(inner)
			tokens += price
		case len(inner) > 1 || !isBookkeeping(name):
			if string(name) == "arguments" {
				inner[0].Flags |= message.QuotedObject
			}
			continue
		}
		inner[0].Flags |= message.Unreadable
		i += len(inner) - 1
	}
	return tokens
}

// sealedText returns the text that only the provider can read, if v is nothing else.
func sealedText(v jsontree.Value) jsontree.Value {
	if kind := v.Get("type").Bytes(); string(kind) == "redacted_thinking" || string(kind) == "reasoning.encrypted" {
		return v.Get("data")
	}
	if name := v[0].Name; !v.Empty() && (string(name) == "signature" || bytes.HasPrefix(name, []byte("encrypted_"))) {
		return v
	}
	return nil
}

// clientMetadata is the field in which Codex labels each item for its own ends.
const clientMetadata = "internal_chat_message_metadata_passthrough"

// isKnownField reports whether a field is read elsewhere, or hidden from the model.
func isKnownField(name []byte) bool {
	switch string(name) {
	case "role", "content", "text", "name", "refusal", "input", "arguments", "output", "is_error", "reason", "approve",
		"tool_calls", "function_call", "function", "custom", "action", "actions", "operation", "code", "result", "tools",
		"reasoning", "reasoning_content", "reasoning_details", "thinking_blocks",
		"citations", "annotations", "logprobs", "index", "phase", "async", "caller", "model", "usage", "stop_reason",
		"extra_content", "provider_specific_fields", clientMetadata:
		return true
	}
	return isBookkeeping(name)
}

// isBookkeeping reports whether a field labels an object and is no part of its text.
func isBookkeeping(name []byte) bool {
	switch string(name) {
	case "type", "id", "status", "call_id", "tool_call_id", "tool_use_id", "approval_request_id":
		return true
	}
	return false
}
