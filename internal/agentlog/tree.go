package agentlog

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A tree holds rows that name their parents, in the order in which they were
// written. A rewind starts a branch at an earlier row.
type tree[Row any] struct {
	nodes []node[Row]
	index map[string]int
}

type node[Row any] struct {
	value Row
	// parent is an ID, null at a root, or absent in a log that cannot branch.
	parent jsontext.Value
}

func (t *tree[Row]) add(id string, parent jsontext.Value, value Row) {
	if t.index == nil {
		t.index = map[string]int{}
	}
	t.index[id] = len(t.nodes)
	t.nodes = append(t.nodes, node[Row]{value, parent})
}

func (t *tree[Row]) has(id string) bool {
	_, ok := t.index[id]
	return ok
}

// branch returns the rows from the root to a leaf. The row that was written
// before stands in for a parent that is lost, so that one bad line costs no more.
func (t *tree[Row]) branch(leaf int) []Row {
	var rows []Row
	seen := make([]bool, len(t.nodes))
	for i := leaf; i >= 0 && !seen[i]; {
		n := t.nodes[i]
		seen[i] = true
		rows = append(rows, n.value)
		if n.parent.Kind() == 'n' {
			break
		}
		if parent, ok := t.index[unquote(n.parent)]; ok && n.parent != nil {
			i = parent
		} else {
			i--
		}
	}
	slices.Reverse(rows)
	return rows
}
