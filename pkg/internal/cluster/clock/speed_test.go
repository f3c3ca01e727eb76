package clock

import "testing"

func TestParseSpeed(t *testing.T) {
	for _, text := range []string{"1", "2.5", "1000", "max"} {
		if speed, err := ParseSpeed(text); err != nil || formatSpeed(speed) != text {
			t.Errorf("%q gave %v and %v", text, speed, err)
		}
	}
	for _, text := range []string{"", "0", "0.5", "-2", "NaN", "Inf", "fast"} {
		if speed, err := ParseSpeed(text); err == nil {
			t.Errorf("%q gave %v, want an error", text, speed)
		}
	}
}
