package record

import "fmt"

// Recall says how the model can get back what its view leaves out, so that the
// record promises no more than that. Cuts store it: never renumber.
type Recall uint8

// The kinds of recall.
const (
	// RecallUnknown is for a caller that may or may not give its model the tools.
	RecallUnknown Recall = iota
	// RecallNone is for a request without the tools.
	RecallNone
	// RecallOffered is for a request to which pleat adds the tools.
	RecallOffered
	// RecallOwn is for an agent that has them itself, over MCP.
	RecallOwn
)

// advice ends the record. Each form has the cut's handle, which a person can always open.
func (r Recall) advice(cut fmt.Stringer) string {
	const when = "Look there before you guess, redo work or ask the user to repeat something."
	switch r {
	case RecallNone:
		return fmt.Sprintf("The messages themselves are kept as %s, but you cannot open that or any other handle from here. "+
			"If you need what this record leaves out, find it again or ask the user; do not guess.", cut)
	case RecallOffered:
		return fmt.Sprintf("The messages themselves are kept as %s. %s searches them all and needs only a query; %s opens any handle, or messages by number. %s",
			cut, SearchTool, ExpandTool, when)
	case RecallOwn:
		return fmt.Sprintf("The messages themselves are kept: %s with the handle %s searches them all, and %s opens any handle. %s",
			SearchTool, cut, ExpandTool, when)
	}
	return fmt.Sprintf("The messages themselves are kept. If you have these tools, %s with the handle %s searches them all, and %s opens any handle. "+
		"%s Without the tools, find it again or ask.", SearchTool, cut, ExpandTool, when)
}

// pointer says where the whole of something is, of which a view has a part.
func (r Recall) pointer(handle fmt.Stringer) string {
	switch r {
	case RecallNone:
		return fmt.Sprintf("kept as %s, which you cannot open", handle)
	case RecallOffered, RecallOwn:
		return fmt.Sprintf("%s opens %s", ExpandTool, handle)
	}
	return fmt.Sprintf("whole in %s", handle)
}
