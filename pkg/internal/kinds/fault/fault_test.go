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

func TestInvalidAnnotationsDoNotHideValidOnes(t *testing.T) {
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

func TestTypesByEffect(t *testing.T) {
	got := [][]Type{SilentTypes, NotReadyTypes, DownTypes, EvictingTypes}
	want := [][]Type{{Outage}, {NotReady, Reboot}, {Outage, NotReady, Reboot}, {Outage, NotReady}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestActiveAndStored(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for value, want := range map[string][2]bool{
		"true":                 {true, true},
		"30s":                  {true, true},
		"2030-01-02T03:04:06Z": {true, true},
		"2030-01-02T03:04:05Z": {false, true},
		"soon":                 {false, false},
	} {
		annotations := map[string]string{Outage.Annotation(): value, DiskPressure.Annotation(): "true"}
		if got := [2]bool{Active(annotations, DownTypes, now), Stored(annotations, DownTypes)}; got != want {
			t.Errorf("%s: active and stored are %v, want %v", value, got, want)
		}
	}
}
