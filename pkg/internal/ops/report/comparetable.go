package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// notable is the least relative difference that the page colours. Two runs of one workload can differ by less.
const notable = 0.02

// metricRow is a metric, as text.
type metricRow struct {
	key   string
	Label string
	Cells []metricCell
}

type metricCell struct {
	Value, Difference string
	// Tone is a class of page.css, or empty.
	Tone string
	// Percent is the value's share of the row's largest.
	Percent float64
}

// rows leaves out the metrics that no run has.
func (c *Comparison) rows(place metricPlace) (rows []metricRow) {
	for _, each := range c.order {
		compared := c.Metrics[each.key]
		if each.place != place || !slices.ContainsFunc(compared.Values, func(value *float64) bool { return value != nil }) {
			continue
		}
		var largest float64
		for _, value := range compared.Values {
			if value != nil {
				largest = max(largest, *value)
			}
		}
		if each.unit == unitShare {
			largest = max(largest, 1)
		}
		r := metricRow{key: each.key, Label: each.label}
		for index, value := range compared.Values {
			shown := metricCell{Value: noValue}
			if value != nil {
				shown = each.unit.cell(*value, compared.Differences[index], compared.RelativeDifferences[index])
				if largest > 0 {
					shown.Percent = rounded(100**value/largest, 1)
				}
			}
			r.Cells = append(r.Cells, shown)
		}
		rows = append(rows, r)
	}
	return rows
}

func (u metricUnit) format(value float64) string {
	switch u {
	case unitSeconds, unitLength:
		return span(value)
	case unitShare:
		return exactPercent(value)
	default:
		return figure(value)
	}
}

func (u metricUnit) cell(value float64, difference, relative *float64) metricCell {
	shown := metricCell{Value: u.format(value)}
	if difference == nil || *difference == 0 {
		return shown
	}
	sign, tone, size := "+", "bad", math.Abs(*difference)
	if *difference < 0 {
		sign, tone = "-", "good"
	}
	shown.Difference = sign + u.format(size)
	// Less than this would show as a difference of 0%.
	const visible = 0.0005
	switch {
	case u == unitShare && size < visible:
		shown.Difference = ""
	case u == unitShare:
		shown.Difference = fmt.Sprintf("%s%.1f points", sign, 100*size)
	case relative != nil && math.Abs(*relative) >= visible:
		shown.Difference += ", " + sign + exactPercent(math.Abs(*relative))
	}
	if (u == unitSeconds || u == unitLoss) && (relative == nil || math.Abs(*relative) >= notable) {
		shown.Tone = tone
	}
	return shown
}

func (c *Comparison) table() [][]string {
	header := []string{""}
	for _, run := range c.Runs {
		header = append(header, run.Name)
	}
	table := [][]string{header}
	for _, each := range c.rows(inMainTable) {
		texts := []string{each.Label}
		for _, shown := range each.Cells {
			if shown.Difference != "" {
				shown.Value += " (" + shown.Difference + ")"
			}
			texts = append(texts, shown.Value)
		}
		table = append(table, texts)
	}
	return table
}

// Title names the runs.
func (c *Comparison) Title() string {
	var names []string
	for _, run := range c.Runs {
		names = append(names, run.Name)
	}
	return strings.Join(names, " vs ")
}

// WriteTable writes the main figures for a terminal.
func (c *Comparison) WriteTable(out io.Writer) error { return ui.Table(out, c.table()) }

// WriteSummary writes the same table for a step summary of GitHub Actions.
func (c *Comparison) WriteSummary(out io.Writer) error {
	summary := "\n<h3>kwokctl report: " + ui.EscapeHTML(c.Title()) + "</h3>\n" + ui.HTMLTable(c.table())
	for _, note := range c.Notes {
		summary += "<p>" + ui.EscapeHTML(note) + "</p>\n"
	}
	_, err := io.WriteString(out, summary+"\n")
	return err
}
