// Package inspect shows what a model saw. One page reads the same records from
// either of two sources: a server over a store, or the file that it is in.
//
// Everywhere in this package a message's index counts the leading system
// messages, as views and searches do.
package inspect

// window returns at most n items, from an index that may be past the end.
func window[T any](items []T, from, n int) []T {
	items = items[min(from, len(items)):]
	return items[:min(n, len(items))]
}
