package report

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
)

func comma(n int) string { return humanize.Comma(int64(n)) }

// count gives a number with its noun, as in "1 node" and "5,000 nodes".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return comma(n) + " " + noun
}

// noValue stands for a figure that does not exist.
const noValue = "–"

func rounded(value float64, places int) float64 {
	scale := math.Pow10(places)
	return math.Round(value*scale) / scale
}

func decimal(value float64, places int) string {
	return strconv.FormatFloat(rounded(value, places), 'f', -1, 64)
}

// figure has three digits, or all those before the point.
func figure(value float64) string {
	if value <= 0 {
		return "0"
	}
	return humanize.Commaf(rounded(value, min(max(2-int(math.Floor(math.Log10(value))), 0), 9)))
}

// exactPercent has one decimal place.
func exactPercent(share float64) string { return humanize.Commaf(rounded(100*share, 1)) + "%" }

// span is a length of time with three digits, which is enough to tell two runs apart.
func span(seconds float64) string {
	unit := unitFor(seconds)
	return figure(seconds/unit.seconds) + " " + unit.name
}

func optionalSpan(seconds *float64) string {
	if seconds == nil {
		return noValue
	}
	return span(*seconds)
}

// percent shows 0% and 100% only when they are exact.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.01:
		return "<1%"
	case share > 0.99 && share < 1:
		return "99%"
	default:
		return decimal(100*share, 0) + "%"
	}
}

func amount(name corev1.ResourceName, value float64) string {
	if name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
		return humanize.IBytes(uint64(value))
	}
	return decimal(value, 3)
}

type timeUnit struct {
	name    string
	seconds float64
}

func unitFor(seconds float64) timeUnit {
	for _, unit := range []timeUnit{{"d", 86400}, {"h", 3600}, {"min", 60}} {
		if seconds >= 3*unit.seconds {
			return unit
		}
	}
	if seconds > 0 && seconds < 1 {
		return timeUnit{"ms", 0.001}
	}
	return timeUnit{"s", 1}
}

func duration(seconds *float64) string {
	if seconds == nil {
		return noValue
	}
	unit := unitFor(*seconds)
	value := *seconds / unit.seconds
	if value < 10 {
		return decimal(value, 1) + " " + unit.name
	}
	return decimal(value, 0) + " " + unit.name
}

// abbreviate names the first of a list, and counts the rest.
func abbreviate(names []string) []string {
	const limit = 3
	if len(names) <= limit {
		return names
	}
	return append(slices.Clone(names[:limit-1]), "and "+comma(len(names)-limit+1)+" more")
}

// truncate keeps one message from filling the page.
func truncate(text string) string {
	const limit = 600
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
