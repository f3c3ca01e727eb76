package report

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// The plot's size, in the units of the SVG in page.html.
const (
	plotWidth  = 560
	plotHeight = 200
)

// chart is the timeline, laid out.
type chart struct {
	Began  time.Time
	Lines  []line
	XTicks []tick
	YTicks []tick
}

type line struct {
	Name, Path string
	Last       int
}

type tick struct {
	At    int
	Label string
}

// newChart is nil for an empty timeline.
func newChart(samples []Sample) *chart {
	if len(samples) == 0 {
		return nil
	}
	began, last := samples[0].Time, samples[len(samples)-1]
	elapsed := func(m Sample) float64 { return float64(m.Time.UnixMicro()-began.UnixMicro()) / 1e6 }
	// The margin shows the last step of each line.
	span := 1.04 * elapsed(last)
	if span == 0 {
		span = 1
	}
	c := &chart{Began: began}

	unit := unitFor(span)
	xStep := roundStep(span / unit.seconds / 6)
	for i := 0.0; i*xStep*unit.seconds <= span; i++ {
		c.XTicks = append(c.XTicks, tick{int(i * xStep * unit.seconds / span * plotWidth), decimal(i*xStep, 3) + " " + unit.name})
	}
	yStep := max(1, int(roundStep(float64(last.Created)/5)))
	top := max(1, (last.Created+yStep-1)/yStep) * yStep
	for pods := 0; pods <= top; pods += yStep {
		c.YTicks = append(c.YTicks, tick{plotHeight - pods*plotHeight/top, comma(pods)})
	}

	trace := func(name string, pods func(Sample) int) line {
		var path strings.Builder
		fmt.Fprintf(&path, "M0 %d", plotHeight)
		for _, m := range samples {
			fmt.Fprintf(&path, "H%.1fV%.1f", elapsed(m)/span*plotWidth, plotHeight*(1-float64(pods(m))/float64(top)))
		}
		fmt.Fprintf(&path, "H%d", plotWidth)
		return line{Name: name, Path: path.String(), Last: pods(last)}
	}
	c.Lines = []line{
		trace("created", func(m Sample) int { return m.Created }),
		trace("scheduled", func(m Sample) int { return m.Scheduled }),
		trace("ready", func(m Sample) int { return m.Ready }),
	}
	return c
}

// roundStep is the least of 1, 2 and 5 times a power of ten that is no less than step.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= step {
			return factor * power
		}
	}
	return 10 * power
}
