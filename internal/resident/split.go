package resident

import (
	"encoding/json"
	"slices"

	"github.com/pleat/pleat/internal/jsontree"
)

// A messageList is the key that holds nearly all of a request's bytes.
type messageList struct {
	Messages []json.RawMessage `json:"messages"`
}

// A messageTaker is an operation with a messageList.
type messageTaker interface {
	setMessages(messages []json.RawMessage)
}

func (l *messageList) setMessages(messages []json.RawMessage) { l.Messages = messages }

// splitMessages returns a line's messages in place, and the line with an empty
// list for them, so that they are neither copied nor read again with each of its
// decodings. A line without any, or one that is not JSON, is left whole.
func splitMessages(line []byte) (rest []byte, messages []json.RawMessage) {
	const key = "messages"
	c := &jsontree.Cursor{Data: line}
	members, err := c.Members(func(name string) error {
		if name != key {
			return c.Skip(name)
		}
		messages = nil // of two keys with one name, the last counts
		if c.Peek() != '[' {
			return c.Skip(name)
		}
		return c.List('[', ']', func() error {
			raw, err := c.Value()
			messages = append(messages, raw)
			return err
		})
	})
	if err != nil || messages == nil {
		return line, nil
	}
	list := jsontree.Object{Data: line, Members: members}.Member(key)
	return slices.Concat(line[:list.Start], []byte("[]"), line[list.End:]), messages
}
