package fake

import (
	"encoding/base64"
	"slices"
	"strings"
)

var googleFields = strings.Fields("cachedContent generationConfig labels model safetySettings serviceTier store toolConfig")

// UncheckedSignature stands in for that of a call that the model never signed.
const UncheckedSignature = "skip_thought_signature_validator"

func checkGoogle(c *Call, foreign bool) {
	for _, name := range c.params.names {
		if !slices.Contains(googleFields, name) {
			c.note(refuse(Malformed, "Invalid JSON payload received. Unknown name %q: Cannot find field.", name))
		}
	}
	if len(c.Messages) == 0 {
		c.note(refuse(Malformed, "GenerateContentRequest.contents: contents is not specified"))
	}
	for i, tool := range c.Tools {
		if slices.ContainsFunc(c.Tools[:i], func(t Tool) bool { return t.Name == tool.Name }) {
			c.note(refuse(Malformed, "Duplicate function declaration found: %s", tool.Name))
		}
	}
	c.Partial = slices.Contains(c.params.names, "cachedContent")
	c.note(checkGooglePairs(c.Request))
	c.note(checkGoogleSignatures(c.Request, foreign))
}

// checkGooglePairs wants each turn of calls behind a user's turn, and answered in the next, in order.
func checkGooglePairs(r *Request) *Problem {
	var waiting []Block
	for n, m := range r.Messages {
		results := slices.DeleteFunc(slices.Clone(m.Blocks), func(b Block) bool { return b.Kind != ToolResult })
		switch {
		case len(results) > 0 && len(waiting) == 0:
			return refuse(BrokenPair, "Please ensure that function response turn comes immediately after a function call turn.")
		case len(results) != len(waiting):
			return refuse(BrokenPair, "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
		case m.has(ToolCall) && !slices.ContainsFunc(r.Messages[:n], func(m Message) bool { return m.Role == User }):
			return refuse(BrokenPair, "Please ensure that function call turn comes immediately after a user turn or after a function response turn.")
		}
		for i, call := range waiting {
			if b := results[i]; b.answers != call.Name || b.ID != "" && call.ID != "" && b.ID != call.ID {
				return refuse(BrokenPair, "contents.%d: function response %d (%s %s) does not answer function call %d (%s %s).", n, i, b.answers, b.ID, i, call.Name, call.ID)
			}
		}
		waiting = m.Calls()
	}
	if len(waiting) > 0 && !r.Counting {
		return refuse(BrokenPair, "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
	}
	return nil
}

// checkGoogleSignatures wants one on the first call of each step since the user last spoke.
func checkGoogleSignatures(r *Request, foreign bool) *Problem {
	for n, m := range slices.Backward(r.Messages) {
		if m.Role == User && !m.has(ToolResult) {
			break
		}
		calls := m.Calls()
		if len(calls) == 0 {
			continue
		}
		switch signature := calls[0].Signature; {
		case signature == "":
			return refuse(BadThinking, "Function call is missing a thought_signature in functionCall parts. "+
				"Additional data, function call `default_api:%s` , position %d.", calls[0].Name, n+1)
		case signature == UncheckedSignature, signature == base64.StdEncoding.EncodeToString([]byte(UncheckedSignature)):
		case !foreign && openSeal(signature).id == 0:
			return refuse(BadThinking, "Corrupted thought signature.")
		}
	}
	return nil
}
