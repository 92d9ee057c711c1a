package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pleat/pleat/formal/internal/quint"
)

// A report is what the benchmark prints. docs/dev/model.md explains its fields.
type report struct {
	Quint           string        `json:"quint"`
	Node            quint.Runtime `json:"node"`
	Seed            uint64        `json:"seed"`
	SamplingBound   float64       `json:"samplingBound"`
	SamplingAim     float64       `json:"samplingAim"`
	GenerationBound float64       `json:"generationBound"`

	Views []viewCost `json:"views"`

	SamplingAimMet   bool     `json:"samplingAimMet"`
	GenerationParity bool     `json:"generationParity"`
	Errors           []string `json:"errors"`
	CostViolations   []string `json:"costViolations"`
}

type viewCost struct {
	View                      string     `json:"view"`
	Steps                     int        `json:"steps"`
	Sampling                  comparison `json:"sampling"`
	SamplingWithoutProperties comparison `json:"samplingWithoutProperties"`
	// PropertiesRatio is the time with the properties over that without, both with the monitor live.
	PropertiesRatio float64    `json:"propertiesRatio,omitzero"`
	Generation      comparison `json:"generation"`
}

// A comparison sets the model against itself with a frozen monitor. It has ratios only if every run completed.
type comparison struct {
	Samples    int           `json:"samples"`
	Live       []measurement `json:"live"`
	Frozen     []measurement `json:"frozen"`
	TimeRatio  float64       `json:"timeRatio,omitzero"`
	BytesRatio float64       `json:"bytesRatio,omitzero"`
}

type measurement struct {
	quint.Result
	Traces int   `json:"traces"`
	Bytes  int64 `json:"bytes"`
}

func newReport() *report {
	return &report{
		Quint: quint.Version, Seed: pinnedSeed,
		SamplingBound: samplingBound, SamplingAim: samplingAim, GenerationBound: generationBound,
	}
}

func (c comparison) runs() []measurement { return slices.Concat(c.Live, c.Frozen) }

func (c comparison) completed() bool {
	return !slices.ContainsFunc(c.runs(), func(m measurement) bool { return m.Ending != quint.Completed })
}

// fastest goes by CPU time, which other work on the machine disturbs least.
func fastest(runs []measurement) measurement {
	return slices.MinFunc(runs, func(a, b measurement) int { return cmp.Compare(a.CPUSeconds, b.CPUSeconds) })
}

// ratio rounds up, so that rounding never brings a cost within its bound.
func ratio[N int64 | float64](a, b N) float64 {
	if b == 0 {
		return 0
	}
	return math.Ceil(1000*float64(a)/float64(b)) / 1000
}

// judge fills in the ratios and the verdicts. Cost is its error only when nothing is incorrect.
func (r *report) judge() error {
	r.SamplingAimMet, r.GenerationParity = true, true
	for i := range r.Views {
		v := &r.Views[i]
		sampled := r.weigh(v.View+" sampling", &v.Sampling, samplingBound)
		r.weigh(v.View+" sampling without properties", &v.SamplingWithoutProperties, math.Inf(1))
		generated := r.weigh(v.View+" generation", &v.Generation, generationBound)
		if v.Sampling.completed() && v.SamplingWithoutProperties.completed() {
			v.PropertiesRatio = ratio(fastest(v.Sampling.Live).CPUSeconds, fastest(v.SamplingWithoutProperties.Live).CPUSeconds)
		}
		whole := !slices.ContainsFunc(v.Generation.runs(), func(m measurement) bool { return m.Traces != v.Generation.Samples })
		if !whole && v.Generation.completed() {
			r.Errors = append(r.Errors, v.View+" generation: a run completed without all its traces")
		}
		r.SamplingAimMet = r.SamplingAimMet && sampled && v.Sampling.TimeRatio <= samplingAim
		r.GenerationParity = r.GenerationParity && generated && whole
	}
	switch {
	case len(r.Errors) > 0:
		return errors.New(strings.Join(r.Errors, "\n"))
	case len(r.CostViolations) > 0:
		return errors.New("the model costs too much: " + strings.Join(r.CostViolations, "; "))
	}
	return nil
}

// weigh notes what is wrong with a comparison, and reports whether it completed within a bound.
func (r *report) weigh(what string, c *comparison, bound float64) bool {
	for _, m := range c.runs() {
		switch finding := fmt.Sprintf("%s: %s", what, m.Ending); m.Ending {
		case quint.Violation, quint.Failed:
			r.Errors = append(r.Errors, finding)
		case quint.Aborted, quint.TimedOut:
			r.CostViolations = append(r.CostViolations, finding)
		}
	}
	if !c.completed() {
		return false
	}
	live, frozen := fastest(c.Live), fastest(c.Frozen)
	c.TimeRatio, c.BytesRatio = ratio(live.CPUSeconds, frozen.CPUSeconds), ratio(live.Bytes, frozen.Bytes)
	worst := max(c.TimeRatio, c.BytesRatio)
	if worst > bound {
		r.CostViolations = append(r.CostViolations, fmt.Sprintf("%s: %g times the frozen model, over the bound of %g", what, worst, bound))
	}
	return worst <= bound
}
