// Package durations reads and writes durations that may have days, such as 7d12h.
package durations

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

const day = 24 * time.Hour

var errNoDuration = errors.New("give a duration such as 90s, 15m, 24h or 7d12h")

// Parse is time.ParseDuration, with a leading count of days.
func Parse(text string) (time.Duration, error) {
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		count, rest = "0", text
	}
	if strings.Trim(count, "0123456789.") != "" || hasDays && strings.ContainsAny(rest, "+-") {
		return 0, errNoDuration
	}
	days, err := time.ParseDuration(count + "h")
	var remainder time.Duration
	if err == nil && (rest != "" || !hasDays) {
		remainder, err = time.ParseDuration(rest)
	}
	if err != nil || days > (math.MaxInt64-max(remainder, 0))/24 {
		return 0, errNoDuration
	}
	return 24*days + remainder, nil
}

// Format leaves out the units that are zero, and has days from the second on.
func Format(duration time.Duration) string {
	var days string
	if duration >= 2*day {
		if days, duration = fmt.Sprintf("%dd", duration/day), duration%day; duration == 0 {
			return days
		}
	}
	return days + strings.NewReplacer("h0m0s", "h", "h0m", "h", "m0s", "m").Replace(duration.String())
}
