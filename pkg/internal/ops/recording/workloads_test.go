package recording

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace/tracetest"
)

const batchPod = "{restartPolicy: Never, containers: [{name: c}]}"

// object returns YAML on one line. metadata and rest are further fields.
func object(apiVersion, kind, name, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: ns, %s}, %s}", apiVersion, kind, name, metadata, rest)
}

func ownedBy(apiVersion, kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: u, controller: true}]", apiVersion, kind, name)
}

func job(name, metadata, spec, status string) string {
	return object("batch/v1", "Job", name, metadata, fmt.Sprintf("spec: {template: {spec: %s}, %s}, status: {%s}", batchPod, spec, status))
}

func podOf(job, name, status string) string {
	return object("v1", "Pod", name, ownedBy("batch/v1", "Job", job), fmt.Sprintf("spec: %s, status: {%s}", batchPod, status))
}

func first(objects ...string) string { return "---\n" + strings.Join(objects, "\n---\n") + "\n" }

// change returns a document as kwok writes it, for a resource such as batch/jobs.
func change(seconds int, how method, resource, name, template string) string {
	group, plural, _ := strings.Cut(resource, "/")
	return fmt.Sprintf("---\napiVersion: %s\nkind: ResourcePatch\nresource: {group: %q, version: v1, resource: %s}\ntarget: {name: %s, namespace: ns}\n"+
		"durationNanosecond: %d\nmethod: %s\ntemplate: %s\n", patchAPIVersion, group, plural, name, time.Duration(seconds)*time.Second, how, template)
}

// ends is seen a second late.
func ends(name string, from, to, code int) string {
	return change(to+1, methodPatch, "/pods", name, fmt.Sprintf(`{status: {phase: %s, containerStatuses: [{name: c, state: {terminated: `+
		`{exitCode: %d, startedAt: "$(time-offset-nanosecond %d)", finishedAt: "$(time-offset-nanosecond %d)"}}}]}}`,
		map[bool]string{true: "Succeeded", false: "Failed"}[code == 0], code, time.Duration(from)*time.Second, time.Duration(to)*time.Second))
}

// starts creates a running pod of the Job j.
func starts(name string, at int) string {
	return change(at, methodCreate, "/pods", name, podOf("j", name, "phase: Running"))
}

const complete = `conditions: [{type: Complete, status: "True"}]`

func TestWorkloads(t *testing.T) {
	deployment := object("apps/v1", "Deployment", "web", "", "spec: {replicas: 1, template: {spec: {serviceAccountName: robot, containers: [{name: a, image: one}, {name: b}]}}}")
	cronJob := object("batch/v1", "CronJob", "nightly", "", "spec: {jobTemplate: {spec: {template: {spec: "+batchPod+"}}}}")
	for name, test := range map[string]struct {
		file string
		want []string
	}{
		"controllers' work is left out": {
			first(deployment, object("v1", "ConfigMap", "kube-root-ca.crt", "", ""), object("v1", "Pod", "static", ownedBy("v1", "Node", "n1"), "")) +
				change(1, methodCreate, "/pods", "web-abc-1", object("v1", "Pod", "web-abc-1", "labels: {pod-template-hash: abc}, "+ownedBy("apps/v1", "ReplicaSet", "web-abc"), "")) +
				change(2, methodPatch, "apps/deployments", "web", `{metadata: {annotations: {deployment.kubernetes.io/revision: "2"}}, status: {replicas: 1}}`) +
				change(9, methodDelete, "apps/deployments", "web", "null") +
				change(3, methodPatch, "apps/deployments", "web", "{spec: {template: {spec: {containers: [{name: a, image: two}]}}}}"),
			[]string{
				"needs ServiceAccount robot", "0s apply Deployment web",
				`3s patch Deployment web {"spec":{"template":{"spec":{"containers":[{"image":"two","name":"a"},{"name":"b"}]}}}}`, "9s delete Deployment web", "ends at 9s",
			},
		},
		"a pod is seen before its Job, fails, and is tried again": {
			starts("a", 5) + change(5, methodCreate, "batch/jobs", "j", job("j", "", "", "")) + ends("a", 5, 15, 3) + starts("b", 25) + ends("b", 25, 85, 0),
			[]string{"5s create Job j run-time=1m0s [exit-code=3 run-time=10s] [run-time=1m0s]", "ends at 1m26s"},
		},
		"a preempted pod is not": {
			first(job("j", "", "", "")) + starts("a", 1) + change(9, methodDelete, "/pods", "a", "null") + starts("b", 9) + ends("b", 9, 39, 0),
			[]string{"0s create Job j run-time=30s", "ends at 40s"},
		},
		"a Job is deleted while it runs": {
			first(job("j", "", "", "")) + starts("a", 1) + change(9, methodDelete, "batch/jobs", "j", "null") + change(9, methodDelete, "/pods", "a", "null"),
			[]string{"0s create Job j run-time=forever", "9s delete Job j", "ends at 9s"},
		},
		"only what is left at the start runs": {
			first(job("done", "", "", complete), job("j", "", "completions: 2", "succeeded: 1"), podOf("j", "a", "phase: Succeeded"), podOf("j", "b", "phase: Running")) + ends("b", -100, 19, 0),
			[]string{"0s create Job j run-time=20s", "ends at 20s"},
		},
		"a pod outlasts the recording": {
			first(job("j", "", "", "")) + starts("a", 10) + change(70, methodPatch, "batch/jobs", "j", "{status: {ready: 1}}"),
			[]string{"0s create Job j run-time=1m0s", "ends at 1m10s", "it does not have the end of the pods of 1 object, such as Job ns/j, so those run only as long as they were seen to"},
		},
		"a CronJob's Jobs are replayed, and it cleans them up": {
			first(cronJob) + change(60, methodCreate, "batch/jobs", "j", job("j", ownedBy("batch/v1", "CronJob", "nightly"), "", "")) + starts("a", 60) + ends("a", 60, 70, 0) +
				change(72, methodPatch, "batch/jobs", "j", "{status: {"+complete+"}}") + change(80, methodDelete, "batch/jobs", "j", "null"),
			[]string{"0s apply CronJob nightly suspended", "1m0s create Job j of nightly run-time=10s", "ends at 1m20s"},
		},
		"the replay's Kueue admits a Job": {
			first(job("j", "labels: {kueue.x-k8s.io/queue-name: q}", "suspend: true", "")) + change(30, methodPatch, "batch/jobs", "j", "{spec: {suspend: false}}") + starts("a", 30) + ends("a", 30, 35, 0),
			[]string{"0s create Job j run-time=5s", "ends at 36s"},
		},
		"a pod of an unknown owner stands alone": {
			change(1, methodCreate, "/pods", "p", podOf("absent", "p", "phase: Pending")) + change(2, methodPatch, "/pods", "p", "{spec: {nodeName: n1}, status: {phase: Running}}") +
				change(9, methodPatch, "/pods", "p", "{status: {phase: Succeeded}}"),
			[]string{"1s create Pod p run-time=7s", "ends at 9s"},
		},
		"custom resources, and objects of the cluster": {
			first(object("example.test/v1", "Gateway", "g", "", "spec: {ports: [1], tls: {enabled: true}}"), object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "", "")) +
				change(1, methodPatch, "example.test/gateways", "g", "{spec: {ports: [2], tls: {enabled: false}}}") + change(2, methodPatch, "/configmaps", "theirs", "{data: {a: b}}"),
			[]string{
				"0s apply Gateway g", `1s patch Gateway g {"spec":{"ports":[2],"tls":{"enabled":false}}}`, `2s patch configmaps theirs {"data":{"a":"b"}}`, "ends at 2s",
				"left out every HorizontalPodAutoscaler, as those would act on top of their recorded effects",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !recognize("standard input", []byte(test.file)) {
				t.Error("it is not recognized")
			}
			if diff := cmp.Diff(test.want, tracetest.Describe(t, testutil.Must(readWorkloads(strings.NewReader(test.file)))(t))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	return testutil.Must(decodeObject(testutil.Must(yaml.YAMLToJSON([]byte(text)))(t), objectName{}))(t)
}

func TestWhatTheSourceWroteIsRemoved(t *testing.T) {
	const generated = "{batch.kubernetes.io/controller-uid: u}"
	for name, test := range map[string]struct{ recorded, want string }{
		"Job": {
			object("batch/v1", "Job", "j", "uid: u, finalizers: [f], labels: "+generated, "spec: {completions: 5, selector: {}, template: {metadata: {labels: "+generated+"}}}, status: {succeeded: 2}"),
			object("batch/v1", "Job", "j", "", "spec: {completions: 3, template: {metadata: {labels: {}}}}"),
		},
		"Pod": {
			object("v1", "Pod", "p", "", "spec: {nodeName: absent, priority: 5, priorityClassName: gold, containers: []}"),
			object("v1", "Pod", "p", "", "spec: {priorityClassName: gold, containers: []}"),
		},
		"Service": {
			object("v1", "Service", "s", "", "spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], ports: [{port: 80, nodePort: 30000}]}"),
			object("v1", "Service", "s", "", "spec: {ports: [{port: 80}]}"),
		},
		"Node": {
			object("v1", "Node", "n1", "", "spec: {podCIDR: x, taints: [{key: node.kubernetes.io/not-ready}, {key: gpu}]}, status: {phase: Running, capacity: {cpu: 1}}"),
			object("v1", "Node", "n1", "", "spec: {taints: [{key: gpu}]}, status: {capacity: {cpu: 1}}"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			read := testutil.Must(readWorkloads(strings.NewReader(first(test.recorded) + change(1, methodDelete, "/secrets", "other", "null"))))(t)
			for got := range read.Changes {
				if diff := cmp.Diff(parse(t, test.want), got.Object); diff != "" {
					t.Error(diff)
				}
				break
			}
		})
	}
}

func TestInvalidFiles(t *testing.T) {
	start := first(job("j", "", "", ""))
	for name, test := range map[string]struct{ file, want string }{
		"only objects":       {start, "no changes to them"},
		"another method":     {change(1, "update", "/pods", "p", "{}"), `line 1: its method is "update"`},
		"before the start":   {change(-1, methodDelete, "/pods", "p", "null"), "not between 0 and ten years"},
		"no target":          {change(1, methodDelete, "/pods", `""`, "null"), "it lacks resource.version"},
		"no template":        {start + change(1, methodPatch, "batch/jobs", "j", "null"), "line 3: its template is missing"},
		"no kind":            {change(1, methodCreate, "/pods", "p", "{}"), "lacks an apiVersion"},
		"another name":       {change(1, methodCreate, "batch/jobs", "other", job("j", "", "", "")), "names another object"},
		"an object too late": {starts("a", 1) + start, "it comes after a ResourcePatch"},
		"no merge key":       {start + change(1, methodPatch, "batch/jobs", "j", "{spec: {template: {spec: {containers: [{image: x}]}}}}"), "its patch does not fit"},
		"cut in a line":      {strings.TrimSpace(start + starts("a", 1)), "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readWorkloads(strings.NewReader(test.file))
			testutil.WantError(t, err, test.want)
		})
	}
}

func FuzzWorkloads(f *testing.F) {
	f.Add(first(job("j", "", "", "")) + starts("a", 1) + ends("a", 1, 2, 0) + change(9, methodDelete, "batch/jobs", "j", "null"))
	f.Fuzz(func(t *testing.T, file string) {
		if read, err := readWorkloads(strings.NewReader(file)); err == nil {
			tracetest.Describe(t, read)
		}
	})
}
