package message

import (
	"bytes"
	"encoding/base64"
	"iter"
	"strings"
)

// leaves yields what v is made of: scalars and, each as a whole, media and sealed text.
func (v value) leaves() iter.Seq[value] {
	return func(yield func(value) bool) {
		for i := 0; i < len(v); {
			inner := v[i : i+int(v[i].size)]
			switch {
			case inner[0].mark || string(inner[0].name) == clientMetadata:
			case len(inner) > 1 && !inner.isEncodedMedia() && inner.sealed() == nil:
				i++
				continue
			case !yield(inner):
				return
			}
			i += len(inner)
		}
	}
}

// visible yields the strings, numbers and booleans in v that a person could read.
func (v value) visible() iter.Seq[value] {
	return func(yield func(value) bool) {
		for leaf := range v.leaves() {
			if len(leaf) == 1 && !leaf.empty() && !isBookkeeping(leaf[0].name) && leaf.sealed() == nil && !yield(leaf) {
				return
			}
		}
	}
}

// readable returns what is visible in v, a line for each value. With labels,
// values that are not plain text are named; without, they are left out.
func (v value) readable(labels bool) string {
	var b strings.Builder
	for leaf := range v.visible() {
		var label string
		switch name := string(leaf[0].name); name {
		case "", "text", "thinking", "summary", "content", "data":
		default:
			if !labels {
				continue
			}
			label = name + ": "
		}
		if b.Len() > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(label)
		b.Write(leaf[0].text)
	}
	return b.String()
}

// Encrypted text is priced by its length, less the envelope around it.
const (
	envelopeBytes       = 200
	sealedBytesPerToken = 4
)

// unseenTokens prices the encrypted text and the media anywhere within v.
func unseenTokens(v value) (tokens int) {
	for leaf := range v.leaves() {
		if sealed := leaf.sealed(); sealed != nil {
			tokens += max(1, (base64.StdEncoding.DecodedLen(len(sealed))-envelopeBytes)/sealedBytesPerToken)
		} else if leaf.isEncodedMedia() {
			_, price := appraise(leaf)
			tokens += price
		}
	}
	return tokens
}

func (v value) isEncodedMedia() bool { return v.get("source").get("type").str() == "base64" }

// sealed returns the text that only the provider can read, if v is nothing else.
func (v value) sealed() []byte {
	if kind := v.get("type").bytes(); string(kind) == "redacted_thinking" || string(kind) == "reasoning.encrypted" {
		return v.get("data").bytes()
	}
	if name := v[0].name; !v.empty() && (string(name) == "signature" || bytes.HasPrefix(name, []byte("encrypted_"))) {
		return v.bytes()
	}
	return nil
}
