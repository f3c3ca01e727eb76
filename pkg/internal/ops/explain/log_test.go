package explain

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestLogReader(t *testing.T) {
	const header = "I0101 10:00:00.000000  42 schedule_one.go:1] "
	lines := []struct {
		text string
		kept bool
	}{
		{`"Plugin scored node for pod" pod="ns/a" plugin="Stale" node="n1" score=1`, false},
		{`"Attempting to schedule pod" pod="ns/a"`, true},
		{`"Plugin scored node for pod" logger="x" pod="ns/a" plugin="Odd \"name\" node=n9" node="n1" score=70`, false},
		{`"Extender scored node for pod" pod="ns/a" extender="http://e" node="n1" score=3`, false},
		{`"Calculated node's final score for pod" pod="ns/a" node="n1" score=100`, false},
		{`"Attempting to schedule pod" pod="ns/b"`, true},
		{`"Unable to schedule pod; no fit; waiting" pod="ns/b" err=<` + "\n\tfirst\n >", true},
		{`"Error scheduling pod; retrying" err="pod=\"ns/a\"" pod="ns/c"`, true},
		{`"Cut short pod="ns/a`, true},
		{strings.Repeat("x", 2*maxLineLength), true},
		{`"Successfully bound pod to node" pod="ns/a" node="n1" evaluatedNodes=7 feasibleNodes=2`, true},
	}
	want := []Decision{{Pod: "ns/b"}, {Pod: "ns/c"}, {Pod: "ns/a", Node: "n1", Examined: 7, Feasible: 2, Scores: []NodeScore{
		{Node: "n1", Total: 100, Plugins: map[string]int64{`Odd "name" node=n9`: 70, "http://e (unweighted)": 3}},
	}}}
	var input, wantLog string
	for _, line := range lines {
		if input += header + line.text + "\n"; line.kept {
			wantLog += header + line.text + "\n"
		}
	}
	for _, size := range []int{1, 7, 4096, len(input)} {
		var (
			log strings.Builder
			got []Decision
		)
		reader := NewLogReader(&log, func(decision Decision) { got = append(got, decision) })
		for chunk := range slices.Chunk([]byte(input), size) {
			if count, err := reader.Write(chunk); err != nil || count != len(chunk) {
				t.Fatalf("wrote %d of %d: %v", count, len(chunk), err)
			}
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Decision{}, "Time")); diff != "" {
			t.Errorf("in writes of %d: %s", size, diff)
		}
		if log.String() != wantLog || len(reader.open) > 0 {
			t.Errorf("in writes of %d: the log has %d bytes, want %d; %d attempts are open", size, log.Len(), len(wantLog), len(reader.open))
		}
	}
}
