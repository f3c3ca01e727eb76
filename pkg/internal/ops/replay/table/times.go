package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
)

const (
	// maxLength bounds a duration, and the time from the first submission to the last.
	maxLength = 10 * 365 * 24 * time.Hour
	// A number of seconds within these bounds is a Unix time, from 2001 to 2242.
	leastUnixTime, mostUnixTime = 1e9, 1 << 33
)

var (
	numberPattern = regexp.MustCompile(`^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?$`)
	clockPattern  = regexp.MustCompile(`^(?:([0-9]{1,5})-)?([0-9]{1,6}):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)$`)
	twoParts      = regexp.MustCompile(`^[0-9]+:[0-9]{2}$`)
	datePattern   = regexp.MustCompile(`^([0-9]{1,4})([-/.])([0-9]{1,2})[-/.]([0-9]{1,4})(?:(?:T|,? +)(.+))?$`)

	errTooLong = errors.New("it is more than the limit of 10 years: if the column is not in seconds, give its unit, as in --column duration=HEADER:ms")
)

// origin is what a submit time counts from. A table has only one.
type origin string

const (
	offset    origin = "an offset"
	localTime origin = "a timestamp without a time zone"
	zonedTime origin = "a timestamp with a time zone"
)

// parseDuration reads a number of the unit, by default seconds, or 90m, 1:30:00 or 1-02:03:04.
func (d decimals) parseDuration(cell, unit string) (time.Duration, error) {
	seconds, err := d.parseSeconds(cell, unit)
	if err == nil && seconds > maxLength.Seconds() {
		err = errTooLong
	}
	return toDuration(seconds), err
}

// toDuration rounds away the errors of floating point.
func toDuration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}

func (d decimals) parseSeconds(cell, unit string) (float64, error) {
	if parts := clockPattern.FindStringSubmatch(cell); parts != nil {
		var seconds float64
		for i, length := range []float64{24 * 3600, 3600, 60, 1} {
			count, _ := strconv.ParseFloat(strings.Replace(parts[i+1], ",", ".", 1), 64) // No days give 0.
			seconds += count * length
		}
		return seconds, nil
	}
	text, err := d.plain(cell)
	switch {
	case err != nil:
		return 0, err
	case twoParts.MatchString(text):
		return 0, fmt.Errorf("it may be hours and minutes, or minutes and seconds: write %s:00 or 0:%[1]s", text)
	case numberPattern.MatchString(text):
		count, _ := strconv.ParseFloat(text, 64) // One that is out of range is infinite.
		length, err := time.ParseDuration("1" + cmp.Or(unit, "s"))
		return count * length.Seconds(), err
	}
	duration, err := durations.Parse(text)
	if err != nil {
		return 0, errors.New("give seconds, or a time such as 90m, 1:30:00 or 1-02:03:04")
	}
	return duration.Seconds(), nil
}

// parseSubmit returns an offset, or a timestamp as the time since 1970.
func (d decimals) parseSubmit(cell, unit string) (time.Duration, origin, error) {
	if parts := datePattern.FindStringSubmatch(cell); parts != nil && (len(parts[1]) == 4 || len(parts[4]) != 3) {
		at, from, err := parseTimestamp(parts[1], parts[2], parts[3], parts[4], parts[5])
		if err == nil && (at.Unix() < 0 || at.Unix() > mostUnixTime) {
			err = errors.New("give a year from 1970 to 2200")
		}
		return at.Sub(time.Unix(0, 0)), from, err
	}
	seconds, err := d.parseSeconds(cell, unit)
	switch {
	case err != nil:
		return 0, "", fmt.Errorf("%w; a timestamp is written as 2026-01-31T09:30:00", err)
	case seconds >= leastUnixTime && seconds <= mostUnixTime:
		return toDuration(seconds), zonedTime, nil
	case seconds > maxLength.Seconds():
		return 0, "", errors.New("it is neither an offset of up to 10 years nor a Unix time: if the column is not in seconds, give its unit, as in --column submit=HEADER:ms")
	}
	return toDuration(seconds), offset, nil
}

func parseTimestamp(first, separator, month, last, clock string) (time.Time, origin, error) {
	year, day := first, last
	switch {
	case len(first) == 4:
	case separator == "." && len(last) == 4:
		year, day = last, first
	default:
		return time.Time{}, "", errors.New("its day and month may be in either order: write it as 2026-01-31 09:30:00")
	}
	text := fmt.Sprintf("%s-%s-%s %s", year, month, day, cmp.Or(clock, "0:00"))
	for _, zone := range []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " Z0700 MST"} {
		for _, layout := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
			if at, err := time.Parse("2006-1-2 "+layout+zone, text); err == nil && zone == "" {
				return at, localTime, nil
			} else if err == nil {
				return at, zonedTime, nil
			}
		}
	}
	return time.Time{}, "", errors.New("it is no valid timestamp: write it as 2026-01-31 09:30:00 or 2026-01-31T09:30:00+01:00")
}
