package readiness

import "testing"

func TestSurveyCountsWantedPods(t *testing.T) {
	s := &survey{workloads: []*workload{
		{Workload: Workload{Ready: 40, Wanted: 100}},
		{Workload: Workload{Ready: 12, Wanted: 10}}, // a surge
		{Workload: Workload{Wanted: 1}, done: true}, // a bare pod
	}}
	if ready, wanted := s.pods(); ready != 51 || wanted != 111 {
		t.Errorf("got %d of %d, want 51 of 111", ready, wanted)
	}
}
