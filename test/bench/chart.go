package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"math"
	"os"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's layout, in pixels.
const (
	plotWidth = 300
	rowHeight = 30
	// marginsHeight is that of the heading and the axis.
	marginsHeight = 110
	maxTicks      = 8
)

type chart struct {
	Subject, Peer      string
	Height, PlotHeight int
	// Even is where the subject equals the peer.
	Even  float64
	Ticks []tick
	Bars  []bar
}

type tick struct{ X, Factor float64 }

type bar struct {
	Title, Result, Medians string
	Y                      int
	Length, Goal           float64
	Met                    bool
}

func (r *report) saveChart(path string) error {
	var svg bytes.Buffer
	if err := r.writeChart(&svg); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}

// writeChart draws the first subject against the peer.
func (r *report) writeChart(w io.Writer) error {
	if len(r.compared()) == 0 {
		return errors.New("--chart has only the peer to draw: give --subject")
	}
	c := chart{Subject: r.compared()[0], Peer: r.Peer}
	for _, g := range goals(r.Sizes) {
		row, measured := r.rowOf(g)
		if !measured {
			continue
		}
		b := bar{Title: g.title, Y: len(c.Bars) * rowHeight, Goal: g.factor}
		b.Medians = r.formatMedian(row, c.Subject) + " / " + r.formatMedian(row, c.Peer)
		if ratio := row.Ratios[c.Subject]; ratio > 0 {
			// Rounded down, so that a near miss does not read as the goal.
			b.Length, b.Met, b.Result = 1/ratio, 1/ratio >= g.factor, fmt.Sprintf("%.1f×", math.Floor(10/ratio)/10)
		}
		c.Bars = append(c.Bars, b)
	}
	if len(c.Bars) == 0 {
		return errors.New("--chart has nothing to draw: measure a scenario that has a goal, such as start")
	}
	c.layOut()
	parsed, err := template.New("chart").Parse(chartTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, c)
}

// layOut turns the bars' factors into pixels, on an axis that holds them all.
func (c *chart) layOut() {
	longest := 1.0
	for _, b := range c.Bars {
		longest = max(longest, b.Length, b.Goal)
	}
	step := math.Ceil(longest / maxTicks)
	end := step * math.Ceil(longest/step)
	pixels := func(factor float64) float64 { return math.Round(factor / end * plotWidth) }
	for factor := 0.0; factor <= end; factor += step {
		c.Ticks = append(c.Ticks, tick{pixels(factor), factor})
	}
	for i, b := range c.Bars {
		c.Bars[i].Length, c.Bars[i].Goal = pixels(b.Length), pixels(b.Goal)
	}
	c.Even, c.PlotHeight = pixels(1), len(c.Bars)*rowHeight
	c.Height = c.PlotHeight + marginsHeight
}
