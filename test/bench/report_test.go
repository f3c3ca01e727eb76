package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMedian(t *testing.T) {
	for _, tc := range []struct {
		name    string
		samples []float64
		want    float64
	}{
		{"one", []float64{7}, 7},
		{"odd, with an outlier", []float64{90, 1, 2}, 2},
		{"even", []float64{4, 1, 9, 2}, 3},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := median(tc.samples); got != tc.want {
				t.Errorf("median = %v, want %v", got, tc.want)
			}
		})
	}
}

func sampleReport(peer string) *report {
	r := &report{
		Platform: "linux/arm64", Cores: 4, Subjects: []string{"a", "b"}, Peer: peer,
		Kubernetes: map[string]string{"a": "v1.2.3", "b": "v1.2.4"},
	}
	for _, took := range []float64{9, 1, 2} {
		r.add("a", "start", []figure{{"time", seconds, took}, {"memory", mebibytes, 300}, {"idle", seconds, 1}})
		r.add("b", "start", []figure{{"time", seconds, 4 * took}, {"memory", mebibytes, 200}, {"idle", seconds, 0}})
	}
	r.add("a", "delete", []figure{{"delete", seconds, 5}})
	r.Failures = []failure{{Subject: "b", Scenario: "delete", TimedOut: true, Message: "too slow\nits output"}}
	r.summarize()
	return r
}

func TestTable(t *testing.T) {
	for _, tc := range []struct{ name, peer, want string }{
		{"with a peer", "b", `Medians; platform: linux/arm64, cores: 4

MEASURE              a         b           a/b            RUNS
time                 2.00 s    8.00 s      0.25 (1/4.0)   3, 3
memory               300 MiB   200 MiB     1.50           3, 3
idle                 1.00 s    0.00 s      -              3, 3
delete               5.00 s    timed out   -              1, 0
Kubernetes version   v1.2.3    v1.2.4

Runs that are in no median:
b, scenario delete: too slow
`},
		{"without one", "", `Medians; platform: linux/arm64, cores: 4

MEASURE              a         b           RUNS
time                 2.00 s    8.00 s      3, 3
memory               300 MiB   200 MiB     3, 3
idle                 1.00 s    0.00 s      3, 3
delete               5.00 s    timed out   1, 0
Kubernetes version   v1.2.3    v1.2.4

Runs that are in no median:
b, scenario delete: too slow
`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var out strings.Builder
			if err := sampleReport(tc.peer).writeTable(&out); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, out.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestJSONKeepsSamplesInOrder(t *testing.T) {
	var out strings.Builder
	if err := sampleReport("b").writeJSON(&out); err != nil {
		t.Fatal(err)
	}
	var got report
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil {
		t.Fatal(err)
	}
	want := row{
		Scenario: "start", Label: "time", Unit: seconds,
		Samples: map[string][]float64{"a": {9, 1, 2}, "b": {36, 4, 8}},
		Medians: map[string]float64{"a": 2, "b": 8},
		Ratios:  map[string]float64{"a": 0.25},
	}
	if diff := cmp.Diff(want, got.Rows[0]); diff != "" {
		t.Error(diff)
	}
}

func TestSlowerTimesFail(t *testing.T) {
	r := sampleReport("b")
	checkError(t, r.checkTimes(0.3), "") // Memory has a higher ratio.
	checkError(t, r.checkTimes(0.2), "a takes 0.25 times as long as b")
}
