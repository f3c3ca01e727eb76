package main

import (
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

type unit string

const (
	seconds       unit = "s"
	mebibytes     unit = "MiB"
	podsPerSecond unit = "pods/s"
	times         unit = "times"
)

func (u unit) format(value float64) string {
	if u == seconds || u == times {
		return fmt.Sprintf("%.2f %s", value, u)
	}
	return fmt.Sprintf("%.0f %s", value, u)
}

// A figure is one reading. Its label is unique among all scenarios.
type figure struct {
	label string
	unit  unit
	value float64
}

type report struct {
	Platform   string            `json:"platform"`
	Cores      int               `json:"cores"`
	Runs       int               `json:"runs"`
	Sizes      sizes             `json:"sizes"`
	Subjects   []string          `json:"subjects"`
	Peer       string            `json:"peer,omitempty"`
	Kubernetes map[string]string `json:"kubernetes"`
	Rows       []row             `json:"measures"`
}

// A row is one measure. Its maps are keyed by subject.
type row struct {
	Label   string               `json:"label"`
	Unit    unit                 `json:"unit"`
	Samples map[string][]float64 `json:"samples"`
	Medians map[string]float64   `json:"medians"`
	// Ratios are each median divided by the peer's.
	Ratios map[string]float64 `json:"ratios,omitempty"`
}

func newReport(opts options) *report {
	r := &report{
		Platform:   runtime.GOOS + "/" + runtime.GOARCH,
		Cores:      runtime.NumCPU(),
		Runs:       opts.runs,
		Sizes:      opts.sizes,
		Peer:       opts.peer,
		Kubernetes: map[string]string{},
	}
	for _, sub := range opts.subjects {
		r.Subjects = append(r.Subjects, sub.name)
	}
	return r
}

func (r *report) add(subject string, figures []figure) {
	for _, f := range figures {
		i := slices.IndexFunc(r.Rows, func(row row) bool { return row.Label == f.label })
		if i < 0 {
			i = len(r.Rows)
			r.Rows = append(r.Rows, row{
				Label: f.label, Unit: f.unit,
				Samples: map[string][]float64{}, Medians: map[string]float64{}, Ratios: map[string]float64{},
			})
		}
		r.Rows[i].Samples[subject] = append(r.Rows[i].Samples[subject], f.value)
	}
}

// summarize derives the medians and ratios from the samples.
func (r *report) summarize() {
	for _, row := range r.Rows {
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

func (r *report) writeTable(w io.Writer) error {
	header := append([]string{"MEASURE"}, r.Subjects...)
	for _, subject := range r.compared() {
		header = append(header, subject+"/"+r.Peer)
	}
	lines := []string{
		fmt.Sprintf("Medians; runs: %d, platform: %s, cores: %d\n", r.Runs, r.Platform, r.Cores),
		strings.Join(header, "\t"),
	}
	for _, row := range r.Rows {
		cells := []string{row.Label}
		for _, subject := range r.Subjects {
			cells = append(cells, row.formatMedian(subject))
		}
		for _, subject := range r.compared() {
			cells = append(cells, row.formatRatio(subject))
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	versions := []string{"Kubernetes version"}
	for _, subject := range r.Subjects {
		versions = append(versions, r.Kubernetes[subject])
	}
	lines = append(lines, strings.Join(versions, "\t"))

	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

// formatMedian gives a dash for a subject that skipped the scenario.
func (r row) formatMedian(subject string) string {
	if value, measured := r.Medians[subject]; measured {
		return r.Unit.format(value)
	}
	return "-"
}

// formatRatio adds the inverse to a time that beats the peer's, as people say "twice as fast".
func (r row) formatRatio(subject string) string {
	switch ratio, ok := r.Ratios[subject]; {
	case !ok:
		return "-"
	case r.Unit == seconds && 0 < ratio && ratio < 1:
		return fmt.Sprintf("%.2f (1/%.1f)", ratio, 1/ratio)
	default:
		return fmt.Sprintf("%.2f", ratio)
	}
}
