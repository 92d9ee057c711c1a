package model

import (
	"slices"
	"time"
)

// Some servers drop the oldest messages of a long request and say nothing. Their
// usage then hovers under the window while the view grows. Three other things
// make usage fall, and none may be taken for that:
//
//   - Usage that leaves out cached tokens is about the size of what the step added.
//   - A provider that ignores the thinking of earlier turns reports more at each fall.
//   - A router's servers count differently, but their usage keeps rising.
const (
	// minLevelTokens is a little under the smallest window that servers run with.
	minLevelTokens = 1500
	// levelBand is how far usage may rise and still be level.
	levelBand = 1.05
	// plateauShare is how much a view has to grow, as a share of the level, while its usage does not.
	plateauShare = 0.15
	// Usage within a factor of addedBand of what a step added may be a count of only that.
	addedBand = 1.5
	// maxPlateaus bounds the conversations that are watched at once.
	maxPlateaus = 8
)

// A plateau is a run of steps in one conversation whose usage has stopped growing.
type plateau struct {
	// First is the step before the first stall, and Last the latest, by which the next finds its run.
	First Reading `json:"first"`
	Last  Reading `json:"last"`
	// Scale is the model's from before the run.
	Scale float64 `json:"scale"`
	// High is the most that was reported, and Low the report at the latest stall.
	High int `json:"high"`
	Low  int `json:"low"`
	// Sagged is set once a stall has been no higher than the one before it.
	Sagged bool `json:"sagged,omitzero"`
}

// stalledSince reports whether a view grew and its usage did not.
func (r Reading) stalledSince(before Reading) bool {
	return r.Counted > before.Counted && r.Reported <= before.Reported
}

// follow returns the plateau with one more step, unless that step ends it.
func (p plateau) follow(now Reading) (plateau, bool) {
	added := p.Scale * float64(now.Counted-p.Last.Counted)
	reported := float64(now.Reported)
	onlyAdded := reported < added*addedBand && reported > added/addedBand
	if now.stalledSince(p.Last) && !onlyAdded {
		p.Sagged = p.Sagged || now.Reported <= p.Low
		p.Low = now.Reported
	}
	p.Last = now
	p.High = max(p.High, now.Reported)
	level := p.Low > 0 && reported <= levelBand*float64(p.First.Reported) && 2*now.Reported >= p.High
	return p, level && p.High >= minLevelTokens
}

func (p plateau) provesTruncation() bool {
	growth := p.Scale * float64(p.Last.Counted-p.First.Counted)
	return p.Sagged && growth >= plateauShare*float64(p.High)
}

// watchForTruncation takes in a report, and that of the view which it extends.
func (c *calibration) watchForTruncation(before, now Reading, at time.Time) {
	if float64(now.Reported) > levelBand*float64(c.Level) {
		c.Level, c.LevelAt = 0, time.Time{}
	}
	if before.Reported == 0 || now.Counted <= before.Counted {
		return
	}
	p := plateau{First: before, Last: before, Scale: c.scale(), High: before.Reported}
	others := slices.Clone(c.Plateaus)
	if i := slices.IndexFunc(others, func(p plateau) bool { return p.Last == before }); i >= 0 {
		p = others[i]
		others = slices.Delete(others, i, i+1)
	}
	switch p, level := p.follow(now); {
	case !level:
		c.Plateaus = others
	case p.provesTruncation():
		c.Level, c.LevelAt, c.Plateaus = p.High, at, nil
		c.restart(p.Scale)
	default:
		others = append(others, p)
		c.Plateaus = others[max(len(others)-maxPlateaus, 0):]
	}
}

// level returns the usage at which the server truncates, or 0.
func (c *calibration) level(now time.Time) int {
	if now.Sub(c.LevelAt) >= guessLifetime {
		return 0
	}
	return c.Level
}

// mayBeTruncated reports whether a request was too large for the server, and counted as one that fits.
func (c *calibration) mayBeTruncated(r Reading, now time.Time) bool {
	expected := int(c.scale() * float64(r.Counted))
	return slices.ContainsFunc([]int{c.Told, c.level(now)}, func(window int) bool {
		return r.Reported <= window && window < expected
	})
}
