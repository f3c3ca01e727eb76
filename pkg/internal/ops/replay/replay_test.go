package replay

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

func parse(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON([]byte(`{"apiVersion": "batch/v1", "kind": "Job", ` + fields + "}")); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestSpeedScalesTimesAndRunTimesOfACopy(t *testing.T) {
	object := parse(t, `"spec": {"template": {"spec": {"containers": []}, "metadata": {"annotations":
		{"kwokctl.dev/run-time": "1h", "kwokctl.dev/run-time.a": "1m..2m", "kwokctl.dev/run-time.b": "forever", "other": "1h"}}}}`)
	for range 2 {
		change := scale(trace.Change{At: time.Hour, Object: object}, 60)
		annotations, _, _ := unstructured.NestedMap(change.Object.Object, "spec", "template", "metadata", "annotations")
		const want = "1m0s map[kwokctl.dev/run-time:1m0s kwokctl.dev/run-time.a:1s..2s kwokctl.dev/run-time.b:forever other:1h]"
		if got := fmt.Sprint(change.At, " ", annotations); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestSummarize(t *testing.T) {
	for status, want := range map[string]string{
		`{}`:                         "waits",
		`{"active": 2, "ready": 0}`:  "waits",
		`{"active": 2, "ready": 1}`:  "runs",
		`{"failed": 1}`:              "runs",
		`{"failed": 1, "active": 1}`: "waits",
		`{"phase": "Running"}`:       "runs",
		`{"phase": "Succeeded"}`:     "finished",
		`{"failed": 1, "conditions": [{"type": "Suspended", "status": "True"}]}`: "waits",
		`{"conditions": [{"type": "Complete", "status": "False"}]}`:              "waits",
		`{"conditions": [{"type": "Completed", "status": "True"}]}`:              "finished",
		`{"conditions": [{"type": "Failed", "status": "True"}]}`:                 "failed",

		`{"state": {"phase": "Pending"}}`:     "waits",
		`{"state": {"phase": "Running"}}`:     "runs",
		`{"state": {"phase": "Completed"}}`:   "finished",
		`{"jobDeploymentStatus": "Running"}`:  "runs",
		`{"jobDeploymentStatus": "Complete"}`: "finished",
		`{"jobDeploymentStatus": "Failed"}`:   "failed",
	} {
		got := "waits"
		switch j := summarize(parse(t, `"status": `+status)); {
		case j.failed:
			got = "failed"
		case j.finished:
			got = "finished"
		case j.running:
			got = "runs"
		}
		if got != want {
			t.Errorf("with the status %s it %s, want %s", status, got, want)
		}
	}
}

func TestOnlyTheTracesOwnJobsAreAwaited(t *testing.T) {
	followed := &tracker{
		written:    map[types.UID]written{"own": {}, "endless": {}, "deleted": {}, "cron": {spawns: true}},
		unfinished: map[types.UID]job{}, running: sets.New[types.UID](), total: 3,
	}
	with := func(uid types.UID, j job) job { j.ObjectMeta = metav1.ObjectMeta{UID: uid}; return j }
	expect := func(when string, total, unfinished int, busy bool) {
		t.Helper()
		if got := followed.state(); got.total != total || got.unfinished != unfinished || got.busy != busy {
			t.Errorf("%s: %+v", when, got)
		}
	}
	followed.observe(with("own", job{}), true)
	followed.observe(with("endless", job{endless: true, running: true}), true)
	followed.observe(with("spawned", job{owner: "cron"}), true)
	followed.observe(with("foreign", job{}), true)
	followed.observe(with("later", job{owner: "cron", timed: true, running: true}), false)
	expect("at first", 3, 2, false)
	followed.observe(with("foreign", job{timed: true, running: true}), false)
	expect("while another's Job runs", 3, 2, true)
	followed.observe(with("foreign", job{finished: true}), false)
	followed.observe(with("own", job{finished: true}), false)
	expect("after a Job's end", 3, 1, true)
	expect("later", 3, 1, false)
	followed.observe(with("spawned", job{name: "Job spawned", finished: true, deleted: true}), false)
	if got := followed.state(); got.unfinished != 0 || fmt.Sprint(got.deleted) != "[Job spawned]" {
		t.Errorf("after a deletion: %+v", got)
	}
}
