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

func decimal(value float64, places int) string {
	scale := math.Pow10(places)
	return strconv.FormatFloat(math.Round(value*scale)/scale, 'f', -1, 64)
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
		return "–"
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
