package runner

import (
	"testing"
	"time"
)

func TestCPURate(t *testing.T) {
	began := time.Now()
	at := func(seconds, used float64) cpuSample {
		return cpuSample{began.Add(time.Duration(seconds * float64(time.Second))), time.Duration(used * float64(time.Second))}
	}
	for name, test := range map[string]struct {
		samples []cpuSample
		now     cpuSample
		want    float64
	}{
		"since the start":     {now: at(4, 2), want: 0.5},
		"just started":        {now: at(0.001, 0.25), want: 0.25},
		"idle after a start":  {samples: []cpuSample{at(5, 5)}, now: at(7, 5), want: 0},
		"just after a sample": {samples: []cpuSample{at(5, 5), at(10, 15)}, now: at(10.5, 16), want: 2},
		"an earlier total":    {samples: []cpuSample{at(5, 5)}, now: at(7, 1), want: 0},
	} {
		history := newCPUHistory(began)
		for _, sample := range test.samples {
			history.add(sample)
		}
		if got := history.rate(test.now); got != test.want {
			t.Errorf("%s: got %v cores, want %v", name, got, test.want)
		}
	}
}
