package produce

// A Biller is a Summarizer that knows what its calls cost.
type Biller interface {
	// Billing returns one like it that reports each call, good or bad.
	Billing(report func(Bill)) Summarizer
}

// A Bill is what one call cost, as its provider reported it.
type Bill struct {
	Model string
	// Status is the HTTP status, or 0 if none came.
	Status int
	// Input includes CacheRead and CacheWrite.
	Input, CacheRead, CacheWrite, Output int
}
