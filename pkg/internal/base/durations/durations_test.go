package durations

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "-1s": -time.Second, "24h": day, "1d": day, "1.5d": 36 * time.Hour, "7d12h30m": 180*time.Hour + 30*time.Minute,
	} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%q gave %s and %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "d", "1day", "-1d", "1d-1h", "1h1d", "1d1d", "1d5", "1w", "106752d", "106751d24h"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q gave %s, want an error", text, got)
		}
	}
}

func TestFormatReturnsWhatWasParsed(t *testing.T) {
	for _, text := range []string{"0s", "500ms", "10s", "10m", "1m30s", "1h30s", "10h10m", "24h", "2d", "30d1h", "2d30s"} {
		duration, err := Parse(text)
		if got := Format(duration); err != nil || got != text {
			t.Errorf("%q gave %q and %v", text, got, err)
		}
	}
}
