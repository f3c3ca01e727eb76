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
	Began time.Time
	plot
}

type plot struct {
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
	var top float64
	c.XTicks = timeTicks(span)
	c.YTicks, top = countTicks(float64(last.Created), "")

	trace := func(name string, pods func(Sample) int) line {
		var path strings.Builder
		fmt.Fprintf(&path, "M0 %d", plotHeight)
		for _, m := range samples {
			fmt.Fprintf(&path, "H%.1fV%.1f", elapsed(m)/span*plotWidth, plotHeight*(1-float64(pods(m))/top))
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

// timeTicks mark an axis of that many seconds.
func timeTicks(span float64) (ticks []tick) {
	unit := unitFor(span)
	step := roundStep(span / unit.seconds / 6)
	for i := 0.0; i*step*unit.seconds <= span; i++ {
		ticks = append(ticks, tick{int(i * step * unit.seconds / span * plotWidth), decimal(i*step, 3) + " " + unit.name})
	}
	return ticks
}

// countTicks mark whole numbers from zero to top, which is no less than highest.
func countTicks(highest float64, suffix string) (ticks []tick, top float64) {
	highest = max(highest, 1)
	step := max(1, roundStep(highest/5))
	steps := int(math.Ceil(highest / step))
	for i := range steps + 1 {
		ticks = append(ticks, tick{plotHeight - i*plotHeight/steps, comma(i*int(step)) + suffix})
	}
	return ticks, float64(steps) * step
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
