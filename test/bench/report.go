package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
)

type unit string

const (
	seconds       unit = "s"
	milliseconds  unit = "ms"
	cores         unit = "cores"
	mebibytes     unit = "MiB"
	podsPerSecond unit = "pods/s"
	times         unit = "times"
)

func (u unit) format(value float64) string {
	switch u {
	case cores:
		return fmt.Sprintf("%.3f %s", value, u)
	case seconds, times:
		return fmt.Sprintf("%.2f %s", value, u)
	default:
		return fmt.Sprintf("%.0f %s", value, u)
	}
}

// A figure is one reading. Its label is unique among all scenarios.
type figure struct {
	label string
	unit  unit
	value float64
}

func (f figure) String() string { return f.label + ": " + f.unit.format(f.value) }

type report struct {
	Platform string   `json:"platform"`
	Cores    int      `json:"cores"`
	Sizes    sizes    `json:"sizes"`
	Subjects []string `json:"subjects"`
	// Builds tell each subject's program, flags and variables from others. Only --samples fills them in.
	Builds     []string          `json:"builds,omitempty"`
	Runs       int               `json:"runs"`
	Peer       string            `json:"peer,omitempty"`
	Kubernetes map[string]string `json:"kubernetes"`
	Rows       []row             `json:"measures"`
	Failures   []failure         `json:"failures,omitempty"`
}

// A failure is one run of a scenario that gave no samples.
type failure struct {
	Subject  string `json:"subject"`
	Scenario string `json:"scenario"`
	TimedOut bool   `json:"timedOut"`
	Message  string `json:"message"`
}

// A row is one measure. Its maps are keyed by subject.
type row struct {
	Scenario string               `json:"scenario"`
	Label    string               `json:"label"`
	Unit     unit                 `json:"unit"`
	Samples  map[string][]float64 `json:"samples"`
	Medians  map[string]float64   `json:"medians"`
	// Ratios are each median divided by the peer's.
	Ratios map[string]float64 `json:"ratios,omitempty"`
}

func newReport(opts options) *report {
	r := &report{
		Platform:   runtime.GOOS + "/" + runtime.GOARCH,
		Cores:      runtime.NumCPU(),
		Sizes:      opts.sizes,
		Peer:       opts.peer,
		Kubernetes: map[string]string{},
	}
	for _, sub := range opts.subjects {
		r.Subjects = append(r.Subjects, sub.name)
	}
	return r
}

func (r *report) add(subject, scenario string, figures []figure) {
	for _, f := range figures {
		i := slices.IndexFunc(r.Rows, func(row row) bool { return row.Label == f.label })
		if i < 0 {
			i = len(r.Rows)
			r.Rows = append(r.Rows, row{Scenario: scenario, Label: f.label, Unit: f.unit, Samples: map[string][]float64{}})
		}
		r.Rows[i].Samples[subject] = append(r.Rows[i].Samples[subject], f.value)
	}
}

// summarize derives the medians and ratios from the samples.
func (r *report) summarize() {
	for i := range r.Rows {
		row := &r.Rows[i]
		row.Medians, row.Ratios = map[string]float64{}, map[string]float64{}
		for subject, samples := range row.Samples {
			row.Medians[subject] = median(samples)
		}
		if peer := row.Medians[r.Peer]; peer > 0 {
			for _, subject := range r.compared() {
				if value, measured := row.Medians[subject]; measured {
					row.Ratios[subject] = value / peer
				}
			}
		}
	}
}

// checkTimes names each time whose ratio to the peer's is above limit.
func (r *report) checkTimes(limit float64) (err error) {
	for _, row := range r.Rows {
		for _, subject := range r.compared() {
			if ratio := row.Ratios[subject]; row.Unit == seconds && ratio > limit {
				err = errors.Join(err, fmt.Errorf("%s: %s takes %.2f times as long as %s, and --slower allows %g", row.Label, subject, ratio, r.Peer, limit))
			}
		}
	}
	return err
}

// timedOut reports whether any run of the scenario did.
func (r *report) timedOut(subject, scenario string) bool {
	return slices.ContainsFunc(r.Failures, func(f failure) bool { return f.TimedOut && f.Subject == subject && f.Scenario == scenario })
}

// compared names the subjects that have a ratio to the peer.
func (r *report) compared() []string {
	return slices.DeleteFunc(slices.Clone(r.Subjects), func(name string) bool { return r.Peer == "" || name == r.Peer })
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (r *report) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
