package report

import (
	"fmt"
	"slices"
	"strings"
)

// maxLines is how many colours page.css has.
const maxLines = 8

// seriesChart is some series of a history, laid out.
type seriesChart struct {
	Title string
	plot
	// Hidden counts the lines past maxLines.
	Hidden int
}

// series is the means of even steps, in a history of that many seconds.
type series struct {
	name          string
	values        []float64
	step, seconds float64
}

// scale is the unit of a chart's vertical axis.
type scale int

const (
	counts scale = iota
	shares
)

// newSeriesChart gives each series the colour of its position, even if it is empty.
func newSeriesChart(title string, unit scale, all ...series) seriesChart {
	c := seriesChart{Title: title, Hidden: max(len(all)-maxLines, 0)}
	all = all[:len(all)-c.Hidden]
	span, highest := 0.001, 1.0
	for _, each := range all {
		span = max(span, each.seconds)
		if len(each.values) > 0 {
			highest = max(highest, slices.Max(each.values))
		}
	}
	c.XTicks = timeTicks(span)
	var top float64
	if unit == shares {
		c.YTicks, top = countTicks(100*highest, "%")
		top /= 100
	} else {
		c.YTicks, top = countTicks(highest, "")
	}
	for _, each := range all {
		c.Lines = append(c.Lines, line{Name: each.name, Path: each.path(span, top)})
	}
	return c
}

func (s series) path(span, top float64) string {
	var path strings.Builder
	for index, value := range s.values {
		// A run of equal values needs only its end.
		if index+1 < len(s.values) && s.values[index+1] == value {
			continue
		}
		command := "V"
		if path.Len() == 0 {
			command = "M0 "
		}
		fmt.Fprintf(&path, "%s%.1fH%.1f", command, plotHeight*(1-value/top), min(float64(index+1)*s.step, s.seconds)/span*plotWidth)
	}
	return path.String()
}
