package fault

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestValuesReadBack(t *testing.T) {
	end := time.Date(2030, 1, 2, 3, 4, 5, 600, time.UTC)
	want := []Fault{{Type: DiskPressure, For: 90 * time.Second}, {Type: NotReady, Until: end}, {Type: Outage}}
	annotations := map[string]string{"example.test/other": "x"}
	for _, fault := range want {
		annotations[fault.Type.Annotation()] = fault.Value()
	}
	got, err := Read(annotations, NodeTypes())
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("%v\n%s", err, diff)
	}
	if got[1].Over(end.Add(-1)) || !got[1].Over(end) || got[0].Over(end) || got[2].Over(end) {
		t.Error("only a fault with an end is over, from that end on")
	}
}

func TestBadAnnotationsSpareTheOthers(t *testing.T) {
	got, err := Read(map[string]string{prefix + "outage": "true", prefix + "reboot": "-5s", prefix + "fire": "true"}, NodeTypes())
	if len(got) != 1 || got[0].Type != Outage {
		t.Errorf("read %v", got)
	}
	for _, want := range []string{`unknown fault "fire"`, `found "-5s"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error %v lacks %s", err, want)
		}
	}
}
