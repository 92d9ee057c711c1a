package dialect

import (
	"slices"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// DefinesTools reports whether a part of a preamble, or a leading system message, gives the model tools.
func DefinesTools(m *message.Message) bool {
	if !m.Has(message.Preamble | message.Lasting) {
		return false
	}
	object, err := jsontree.ReadObject(m.Raw)
	return err == nil && slices.ContainsFunc(toolFields, func(name string) bool { return jsontree.Present(object.Field(name)) })
}
