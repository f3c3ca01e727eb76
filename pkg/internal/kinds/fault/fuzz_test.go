package fault

import "testing"

func FuzzParse(f *testing.F) {
	for _, value := range []string{"true", "1h30m", "2026-01-02T03:04:05.6+01:00"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		first, err := parse(Crash, value, PodTypes())
		if err != nil {
			return
		}
		if again, err := parse(Crash, first.Value(), PodTypes()); err != nil || again.For != first.For || !again.Until.Equal(first.Until) {
			t.Fatalf("%q is written back as %q, which gives %+v and %v", value, first.Value(), again, err)
		}
	})
}
