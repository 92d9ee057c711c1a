package resident

import (
	"slices"
	"time"
)

// Why a row failed. A result holds these codes and no message, which could hold a path.
const (
	failSpawn      = "spawn_failed"
	failTimeout    = "child_timeout"
	failWrite      = "write_failed"
	failEnded      = "child_ended_early"
	failOversized  = "response_too_large"
	failWrong      = "wrong_response"
	failExtra      = "extra_output"
	failStatus     = "bad_exit_status"
	failController = "controller_failed"
	failOutOfTime  = "plan_timeout"
)

// A Row is the measurement of one child. Times are in nanoseconds.
type Row struct {
	Case    `json:"case"`
	Failure string `json:"failure,omitempty"`
	Counts  Counts `json:"counts"`

	Spawn         int64  `json:"spawn_ns"`
	FirstResponse int64  `json:"first_response_ns"`
	RoundTrip     Spread `json:"round_trip"`
	Write         Spread `json:"write_blocking"`
	Validation    Spread `json:"validation"`

	Child      Resources `json:"child"`
	Controller Resources `json:"controller"`

	BytesSent     int64 `json:"bytes_sent"`
	BytesReceived int64 `json:"bytes_received"`

	RoundTrips []int64 `json:"round_trips_ns"` // the timed ones, in order
}

// Counts are of requests. Planned is Completed + Failed + Incomplete.
type Counts struct {
	Planned    int `json:"planned"`
	Attempted  int `json:"attempted"`
	Completed  int `json:"completed"`
	Failed     int `json:"failed"`
	Incomplete int `json:"incomplete"`
}

func (c *Counts) add(other Counts) {
	c.Planned += other.Planned
	c.Attempted += other.Attempted
	c.Completed += other.Completed
	c.Failed += other.Failed
	c.Incomplete += other.Incomplete
}

// A Spread sums up the timed requests that completed.
type Spread struct {
	P50 int64 `json:"p50_ns"`
	P95 int64 `json:"p95_ns"`
	Max int64 `json:"max_ns"`
}

// spreadOf takes percentiles by nearest rank, so each is a time that was measured.
func spreadOf(samples []int64) Spread {
	if len(samples) == 0 {
		return Spread{}
	}
	sorted := slices.Sorted(slices.Values(samples))
	at := func(percent int) int64 { return sorted[(len(sorted)*percent+99)/100-1] }
	return Spread{at(50), at(95), at(100)}
}

// Resources are what a process used in its whole life, start-up included.
type Resources struct {
	CPU           int64 `json:"cpu_ns"`
	CPUPerRequest int64 `json:"cpu_per_request_ns,omitzero"` // only in a row that completed
	PeakRSS       RSS   `json:"peak_rss,omitzero"`
}

// RSS is a peak resident size, as the system gave it and in bytes.
type RSS struct {
	Bytes  int64  `json:"bytes"`
	Raw    int64  `json:"raw"`
	Unit   string `json:"unit"`
	Source string `json:"source"`
}

func unstarted(c Case, limits Limits, failure string) Row {
	return Row{Case: c, Failure: failure, Counts: Counts{Planned: limits.requests(), Incomplete: limits.requests()}}
}

// charge records a process's CPU time.
func (r *Row) charge(process *Resources, cpu time.Duration) {
	process.CPU = int64(cpu)
	if r.Failure == "" {
		process.CPUPerRequest = process.CPU / int64(r.Counts.Planned)
	}
}
