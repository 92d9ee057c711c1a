// Package fold decides what a view holds. It has no I/O, clock, goroutine or
// random source: it returns a decision and the work that follows from it, and
// the caller stores the one and does the other.
//
// A [Layout] turns a [History] into a view. At each step the caller tries
// [Input.Extend], which keeps the last view and adds to its end. When that does
// not fit, it starts a [Refold], loads the nodes that the refold may use, and
// takes its [Plan].
//
// A refold is planned in stages, which draft.go lists. fit.go gives up what does
// not fit, write.go has package record word the result, and ratio.go holds the proportions.
//
// Indexes count from the first message after the leading system messages,
// which this package never sees. Token counts are uncalibrated.
package fold
