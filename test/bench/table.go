package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
)

func (r *report) writeTable(w io.Writer) error {
	header := append([]string{"MEASURE"}, r.Subjects...)
	for _, subject := range r.compared() {
		header = append(header, subject+"/"+r.Peer)
	}
	lines := []string{
		fmt.Sprintf("Medians; platform: %s, cores: %d\n", r.Platform, r.Cores),
		strings.Join(append(header, "RUNS"), "\t"),
	}
	for _, row := range r.Rows {
		cells := []string{row.Label}
		var runs []string
		for _, subject := range r.Subjects {
			cells = append(cells, r.formatMedian(row, subject))
			runs = append(runs, strconv.Itoa(len(row.Samples[subject])))
		}
		for _, subject := range r.compared() {
			cells = append(cells, row.formatRatio(subject))
		}
		lines = append(lines, strings.Join(append(cells, strings.Join(runs, ", ")), "\t"))
	}
	versions := []string{"Kubernetes version"}
	for _, subject := range r.Subjects {
		versions = append(versions, cmp.Or(r.Kubernetes[subject], "-"))
	}
	lines = append(lines, strings.Join(versions, "\t"))
	if len(r.Failures) > 0 {
		lines = append(lines, "\nRuns that are in no median:")
	}
	for _, f := range r.Failures {
		reason, _, _ := strings.Cut(f.Message, "\n")
		lines = append(lines, fmt.Sprintf("%s, scenario %s: %s", f.Subject, f.Scenario, reason))
	}

	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

// formatMedian gives a dash for a subject that skipped or failed the scenario.
func (r *report) formatMedian(row row, subject string) string {
	switch value, measured := row.Medians[subject]; {
	case measured:
		return row.Unit.format(value)
	case r.timedOut(subject, row.Scenario):
		return "timed out"
	default:
		return "-"
	}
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
