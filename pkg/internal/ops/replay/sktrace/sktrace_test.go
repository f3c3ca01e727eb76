package sktrace

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tinylib/msgp/msgp"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace/tracetest"
)

// owner has the lifecycles of one object's pods, as YAML.
type owner struct{ kind, name, pods string }

// pack returns a trace with these events, which are YAML.
func pack(t testing.TB, version int, events string, owners ...owner) []byte {
	t.Helper()
	appendYAML := func(data []byte, text string) []byte {
		var value any
		testutil.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return testutil.Must(msgp.AppendIntf(data, value))(t)
	}
	data := msgp.AppendInt(msgp.AppendString(msgp.AppendMapHeader(nil, 4), "version"), version)
	data = appendYAML(msgp.AppendString(data, "config"), "trackedObjects: {}")
	data = appendYAML(msgp.AppendString(data, "events"), events)
	data = msgp.AppendMapHeader(msgp.AppendString(data, "pod_lifecycles"), uint32(len(owners)))
	for _, o := range owners {
		data = appendYAML(data, fmt.Sprintf("[%q, %q]", o.kind, o.name))
		data = appendYAML(msgp.AppendUint64(msgp.AppendMapHeader(data, 1), 1<<63+5), o.pods)
	}
	return data
}

const (
	batchPod = "{spec: {restartPolicy: Never, containers: [{name: c}]}}"
	job      = "{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: ns}, spec: {completions: 2, template: " + batchPod + "}}"
	cronJob  = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: c, namespace: ns}, spec: {jobTemplate: {spec: {template: " + batchPod + "}}}}"
)

func pod(name, policy string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: ns}, spec: {restartPolicy: %s, containers: [{name: c}]}}", name, policy)
}

func deployment(replicas int) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, namespace: ns}, spec: {replicas: %d, template: {spec: {containers: [{name: c}]}}}}", replicas)
}

func eventAt(at int, verb string, objects ...string) string {
	return fmt.Sprintf("- {ts: %d, %s_objs: [%s]}\n", at, verb, strings.Join(objects, ", "))
}

func TestRead(t *testing.T) {
	for name, test := range map[string]struct {
		events string
		owners []owner
		want   []string
	}{
		"a Deployment's pods follow its changes": {
			eventAt(600, "applied") + eventAt(605, "applied", deployment(1)) + eventAt(660, "applied", deployment(3)) + eventAt(700, "deleted", deployment(3)),
			[]owner{{"apps/v1.Deployment", "ns/d", "[{Finished: [606, 700]}]"}},
			[]string{"5s apply Deployment d", `1m0s patch Deployment d {"spec":{"replicas":3}}`, "1m40s delete Deployment d", "ends at 1m40s"},
		},
		"bare pods": {
			eventAt(600, "applied", pod("early", "Never"), pod("always", "Always")) + eventAt(610, "applied", pod("late", "Never"), pod("pending", "Never")),
			[]owner{
				{"v1.Pod", "ns/early", "[{Finished: [590, 612]}]"}, {"/v1.Pod", "ns/always", "[{Finished: [601, 631]}]"},
				{"v1.Pod", "ns/late", "[{Running: 611}]"}, {"v1.Pod", "ns/pending", "[Empty]"}, {"v1.Pod", "ns/absent", "[{Running: 601}]"},
			},
			[]string{"0s create Pod early run-time=12s", "0s create Pod always run-time=30s", "10s create Pod late", "10s create Pod pending", "ends at 31s"},
		},
		"a Job's pods differ": {
			eventAt(600, "applied", job),
			[]owner{{"batch/v1.Job", "ns/j", "[{Finished: [640, 645]}, {Finished: [600, 640]}]"}},
			[]string{"0s create Job j run-time=40s [run-time=40s] [run-time=5s]", "ends at 45s"},
		},
		"a name is used twice": {
			eventAt(600, "applied", job) + eventAt(650, "deleted", job) + eventAt(660, "applied", job),
			[]owner{{"batch/v1.Job", "ns/j", "[{Finished: [600, 610]}, {Finished: [661, 681]}]"}},
			[]string{"0s create Job j run-time=10s", "50s delete Job j", "1m0s create Job j run-time=20s", "ends at 1m21s"},
		},
		"a CronJob's Jobs start when their pods did": {
			eventAt(600, "applied", cronJob) + eventAt(800, "applied"),
			[]owner{{"batch/v1.CronJob", "ns/c", "[{Finished: [661, 691]}, {Finished: [700, 710]}, {Running: 781}]"}},
			[]string{
				"0s apply CronJob c suspended", "1m1s create Job c-11 of c run-time=30s", "1m40s create Job c-12 of c run-time=10s", "3m1s create Job c-13 of c run-time=19s", "ends at 3m20s",
				"it does not have the end of the pods of 1 object, such as Job ns/c-13, so those run only as long as they were seen to",
			},
		},
		"a CronJob with no pods keeps its schedule": {eventAt(600, "applied", cronJob), nil, []string{"0s apply CronJob c", "ends at 0s"}},
	} {
		t.Run(name, func(t *testing.T) {
			data := pack(t, 2, test.events, test.owners...)
			if !recognize("standard input", data) {
				t.Error("it is not recognized")
			}
			if diff := cmp.Diff(test.want, tracetest.Describe(t, testutil.Must(read(bytes.NewReader(data)))(t))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestInvalidFiles(t *testing.T) {
	valid := eventAt(600, "applied", job)
	for name, test := range map[string]struct {
		data []byte
		want string
	}{
		"version 3":        {pack(t, 3, valid), "it has version 3"},
		"SimKube 1":        {msgp.AppendArrayHeader(nil, 0), "it is from SimKube 1"},
		"text":             {[]byte("name,submit\n"), "is not as SimKube writes it"},
		"no events":        {pack(t, 2, "[]"), "it has no events"},
		"no objects":       {pack(t, 2, eventAt(600, "applied")), "it has no workload"},
		"no time":          {pack(t, 2, "[{applied_objs: []}]"), "event 1 has no ts"},
		"out of order":     {pack(t, 2, valid+eventAt(599, "applied")), "event 2 is earlier"},
		"milliseconds":     {pack(t, 2, valid, owner{"batch/v1.Job", "ns/j", "[{Running: 600000000}]"}), "limit of ten years"},
		"no kind":          {pack(t, 2, eventAt(600, "applied", job, "{metadata: {name: x}}")), "event 1: object 2 lacks"},
		"a bad key":        {pack(t, 2, valid, owner{"Job", "ns/j", "[]"}), "want a key such as"},
		"an end too early": {pack(t, 2, valid, owner{"batch/v1.Job", "ns/j", "[{Finished: [9, 8]}]"}), `a pod of "ns/j" has no start, or ends before it`},
		"two in a row":     {slices.Repeat(pack(t, 2, valid), 2), "bytes follow its end"},
		"a huge count":     {msgp.AppendArrayHeader(msgp.AppendString(msgp.AppendMapHeader(nil, 1), "events"), 1<<31), "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(bytes.NewReader(test.data))
			testutil.WantError(t, err, test.want)
		})
	}
}

func TestEveryTruncationIsDetected(t *testing.T) {
	whole := pack(t, 2, eventAt(600, "applied", job), owner{"batch/v1.Job", "ns/j", "[{Finished: [600, 640]}]"})
	for length := range len(whole) {
		_, err := read(bytes.NewReader(whole[:length]))
		testutil.WantError(t, err, "cut short")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(pack(f, 2, eventAt(600, "applied", job, cronJob, pod("p", "Always")), owner{"batch/v1.CronJob", "ns/c", "[{Finished: [600, 640]}, Empty]"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if result, err := read(bytes.NewReader(data)); err == nil {
			tracetest.Describe(t, result)
		}
	})
}
