package readiness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// The helpers write objects as YAML. A name is also the UID.

func groupVersion(kind string) string {
	switch kind {
	case "Pod", "Node", "Event", "PersistentVolumeClaim", "ReplicationController":
		return "v1"
	case "Job":
		return "batch/v1"
	case "Rollout":
		return "example.test/v1"
	}
	return "apps/v1"
}

// object takes its owner as "KIND NAME", and further metadata after a comma in name.
func object(kind, name, owner, rest string) string {
	uid, _, _ := strings.Cut(name, ",")
	if ownerKind, ownerName, ok := strings.Cut(owner, " "); ok {
		name += fmt.Sprintf(", ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[3]s, controller: true}]", groupVersion(ownerKind), ownerKind, ownerName)
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {namespace: ns, uid: %s, generation: 2, name: %s}, %s}", groupVersion(kind), kind, uid, name, rest)
}

func pod(name, owner, status string) string {
	return object("Pod", name, owner, "spec: {nodeName: up}, status: {"+status+"}")
}

func pending(name, spec, message string) string {
	return object("Pod", name, "", fmt.Sprintf("spec: {%s}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', message: %q}]}", spec, message))
}

func waiting(reason, message string) string {
	return fmt.Sprintf("phase: Pending, containerStatuses: [{name: app, image: img, state: {waiting: {reason: %s, message: %q}}}]", reason, message)
}

func warning(about, reason, message string) string {
	return object("Event", about+".1", "", fmt.Sprintf("involvedObject: {uid: %s}, reason: %s, message: %q, lastTimestamp: '2026-01-01T00:00:00Z'", about, reason, message))
}

func node(name, ready, spec string) string {
	return object("Node", name, "", "spec: {"+spec+"}, status: {conditions: [{type: Ready, status: '"+ready+"'}]}")
}

func deployment(spec, status string) []string {
	return []string{
		object("Deployment", "web, labels: {app: web}", "", "spec: {"+spec+"}, status: {"+status+"}"),
		object("ReplicaSet", "web-1", "Deployment web", ""),
		pod("web-1-a", "ReplicaSet web-1", ready),
	}
}

const (
	ready     = "phase: Running, conditions: [{type: Ready, status: 'True'}]"
	exited    = "phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 3, reason: Error}}}]"
	rolledOut = "observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1"
	outdated  = "observedGeneration: 2, replicas: 1, availableReplicas: 1"
	oneDaemon = "status: {observedGeneration: 2, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1}"
	started   = "startTime: '2026-01-01T00:00:00Z'"
	quota     = `pods "x" is forbidden: exceeded quota: small, requested: pods=1`
	unseen    = "the controller has not acted on the latest change"
	rolling   = "rolling out, or waiting for minReadySeconds"
)

var judgeCases = []struct {
	name     string
	objects  []string
	selector string
	hidden   []string
	state    State
	causes   []string
}{
	{name: "nothing", state: Ready},
	{name: "rolled out", objects: deployment("", rolledOut), state: Ready},
	{name: "a status of the last generation", objects: deployment("", strings.Replace(rolledOut, "2", "1", 1)), state: Stuck, causes: []string{"NotObserved 1 Deployment: " + unseen}},
	{name: "a status that outlives its pod", objects: deployment("", rolledOut)[:2], state: Stuck, causes: []string{"InProgress 1 pod: not created yet"}},
	{name: "old pods", objects: deployment("", outdated), state: Stuck, causes: []string{"InProgress 1 Deployment: " + rolling}},
	{name: "paused midway", objects: deployment("paused: true", outdated), state: Stuck, causes: []string{"Paused 1 Deployment: paused"}},
	{name: "paused when done", objects: deployment("paused: true", rolledOut), state: Ready},
	{
		name: "a quota stops an update", state: Stuck, causes: []string{"NotCreated 1 pod: not created: exceeded quota small"},
		objects: deployment("", outdated+", conditions: [{type: ReplicaFailure, reason: FailedCreate, message: '"+quota+"'}]"),
	},
	{name: "a selector takes the workload's pods along", objects: append(deployment("", rolledOut), pod("other", "", exited)), selector: "app=web", state: Ready},
	{name: "a selector that matches nothing", objects: deployment("", rolledOut), selector: "app=wbe", state: Stuck},
	{
		name: "another controller's ReplicaSet", state: Stuck, causes: []string{"InProgress 2 pods: not created yet"},
		objects: []string{object("ReplicaSet", "set", "Rollout r", "spec: {replicas: 2}, status: {observedGeneration: 2}")},
	},
	{
		name: "a ReplicationController that may make no pods", state: Stuck, causes: []string{"NotCreated 3 pods: not created: exceeded quota small"},
		objects: []string{object("ReplicationController", "rc", "", "spec: {replicas: 3}, status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, reason: FailedCreate, message: '"+quota+"'}]}")},
	},
	{
		name: "a ReplicationController with its pod", state: Ready,
		objects: []string{object("ReplicationController", "rc", "", "status: {observedGeneration: 2, replicas: 1, availableReplicas: 1}"), pod("rc-a", "ReplicationController rc", ready)},
	},
	{
		name: "the pods of hidden ReplicationControllers", hidden: []string{resourceReplicationControllers}, state: Stuck, causes: []string{"ImagePull 1 pod: cannot pull image img"},
		objects: []string{pod("rc-a", "ReplicationController rc", waiting("ErrImagePull", ""))},
	},
	{
		name: "an outage that no controller has noticed", state: Stuck, causes: []string{"NodeNotReady 1 pod: node is in an outage"},
		objects: []string{node("out, annotations: {kwokctl.dev/fault.outage: 'true'}", "True", ""), object("Pod", "p", "", "spec: {nodeName: out}, status: {"+ready+"}")},
	},
	{
		name: "a fault that the simulator has not applied", state: Stuck, causes: []string{"NotReady 1 pod: has a fault that the simulator has yet to apply"},
		objects: []string{node("up", "True", ""), object("Pod", "p, annotations: {kwokctl.dev/fault.crash: 'true'}", "", "spec: {nodeName: up}, status: {"+ready+"}")},
	},
	{
		name: "a partition", state: Ready,
		objects: []string{object("StatefulSet", "db", "", "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}, status: {"+outdated+"}"), pod("db-0", "StatefulSet db", ready)},
	},
	{
		name: "a StatefulSet's old pod", state: Stuck, causes: []string{"InProgress 1 StatefulSet: " + rolling},
		objects: []string{object("StatefulSet", "db", "", "status: {"+outdated+"}"), pod("db-0", "StatefulSet db", ready)},
	},
	{
		name: "a refusal in an event", state: Stuck, causes: []string{"NotCreated 3 pods: not created: exceeded quota small"},
		objects: []string{object("StatefulSet", "db", "", "spec: {replicas: 3}"), warning("db", "FailedCreate", quota)},
	},
	{
		name: "a refusal that is over", state: Stuck, causes: []string{"InProgress 2 pods: not created yet"},
		objects: []string{
			object("StatefulSet", "db", "", "spec: {replicas: 3}, status: {observedGeneration: 2}"), warning("db", "FailedCreate", quota),
			pod("db-0, creationTimestamp: '2026-01-01T00:00:01Z'", "StatefulSet db", ready),
		},
	},
	{
		name: "a node that a DaemonSet has not seen", state: Stuck, causes: []string{"NotObserved 1 DaemonSet: " + unseen},
		objects: []string{object("DaemonSet", "agent", "", oneDaemon), pod("a", "DaemonSet agent", ready), node("new", "True", "")},
	},
	{
		name: "a node that a DaemonSet keeps off", state: Ready,
		objects: []string{object("DaemonSet", "agent", "", oneDaemon), pod("a", "DaemonSet agent", ready), node("new", "True", "taints: [{key: k, effect: NoSchedule}]")},
	},
	{name: "a complete Job", objects: []string{object("Job", "j", "", "status: {conditions: [{type: Complete, status: 'True'}]}"), pod("try", "Job j", exited)}, state: Ready},
	{name: "a new Job", objects: []string{object("Job", "j", "", "")}, state: Stuck, causes: []string{"NotObserved 1 Job: " + unseen}},
	{name: "a running Job", objects: []string{object("Job", "j", "", "status: {"+started+"}"), pod("a", "Job j", ready)}, state: Stuck, causes: []string{"InProgress 1 pod: still running"}},
	{name: "a suspended Job", objects: []string{object("Job", "j", "", "spec: {suspend: true}")}, state: Stuck, causes: []string{"Suspended 1 Job: suspended"}},
	{
		name: "a Job that will try again", state: Stuck, causes: []string{"InProgress 1 Job: replacing failed pods: container app exited with code 3"},
		objects: []string{object("Job", "j", "", "status: {"+started+"}"), pod("a", "Job j", exited)},
	},
	{
		name: "a failure comes first", state: Failed, causes: []string{"JobFailed 1 Job: failed: BackoffLimitExceeded", "NotScheduled 2 pods: waiting for scheduler mine"},
		objects: []string{
			object("Job", "j", "", "status: {conditions: [{type: FailureTarget, status: 'True', reason: BackoffLimitExceeded}]}"),
			pending("a", "schedulerName: mine", ""), pending("b", "schedulerName: mine", ""),
		},
	},
	{
		name: "a bare pod with a new image", state: Stuck, causes: []string{"NotObserved 1 pod: the kubelet has not acted on the latest change"},
		objects: []string{pod("a", "", "phase: Running, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]")},
	},
	{name: "a failed bare pod", objects: []string{pod("a", "", exited)}, state: Failed, causes: []string{"PodFailed 1 pod: failed: container app exited with code 3"}},
	{
		name: "pods that hold nothing up", state: Ready,
		objects: []string{pod("a", "", "phase: Succeeded"), pod("b", "Rollout r", exited), pod("c", "Job deleted", exited), pod("d, deletionTimestamp: '2026-01-01T00:00:00Z'", "", "")},
	},
	{
		name: "counts of nodes split no group", state: Stuck, causes: []string{"Unschedulable 2 pods: insufficient nvidia.com/gpu"},
		objects: []string{pending("a", "", "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."), pending("b", "", "0/2 nodes are available: 2 Insufficient nvidia.com/gpu.")},
	},
	{name: "gates", objects: []string{pending("a", "schedulingGates: [{name: b}, {name: a}]", "")}, state: Stuck, causes: []string{"SchedulingGated 1 pod: held by scheduling gate a, b"}},
	{
		name: "a claim that nobody provisions", state: Stuck, causes: []string{"UnboundClaim 1 pod: unbound claim of storage class ebs"},
		objects: []string{
			pending("a", "volumes: [{name: v, ephemeral: {}}]", ""),
			object("PersistentVolumeClaim", "a-v, annotations: {volume.kubernetes.io/selected-node: up}", "", "spec: {storageClassName: ebs}, status: {phase: Pending}"),
		},
	},
	{
		name: "a claim that waits for its pod is not the cause", state: Stuck, causes: []string{"NotScheduled 1 pod: waiting for scheduler mine"},
		objects: []string{pending("a", "schedulerName: mine, volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]", ""), object("PersistentVolumeClaim", "c", "", "status: {phase: Pending}")},
	},
	{
		name: "Ready pods on lost nodes", state: Stuck, causes: []string{"NodeNotReady 1 pod: node does not exist", "NodeNotReady 1 pod: node is not Ready"},
		objects: []string{node("down", "Unknown", ""), object("Pod", "a", "", "spec: {nodeName: down}, status: {"+ready+"}"), object("Pod", "b", "", "spec: {nodeName: gone}, status: {"+ready+"}")},
	},
	{name: "hidden nodes are not missing", objects: []string{object("Pod", "b", "", "spec: {nodeName: some}, status: {"+ready+"}")}, hidden: []string{"nodes"}, state: Ready},
	{
		name: "both phases of a failing pull", state: Stuck, causes: []string{"ImagePull 2 pods: cannot pull image img"},
		objects: []string{pod("a", "", waiting("ErrImagePull", "x")), pod("b", "", waiting("ImagePullBackOff", "y"))},
	},
	{
		name: "all phases of a crash loop", state: Stuck, causes: []string{"CrashLoop 3 pods: crash loop: container app exited with code 137 (OOMKilled)"},
		objects: []string{
			pod("a", "", "initContainerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]"),
			pod("b", "", "containerStatuses: [{name: app, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]"),
			pod("c", "", "containerStatuses: [{name: app, restartCount: 2, state: {running: {}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]"),
		},
	},
	{
		name: "no stage, or one that fails", state: Stuck, causes: []string{"NotStarted 2 pods: not started by its stages"},
		objects: []string{
			pod("a", "", waiting("ContainerCreating", "")), warning("a", "NoStage", "The pod will not start"),
			pod("b", "", waiting("ContainerCreating", "")), warning("b", "StageFailed", "stage s: refused"),
		},
	},
	{
		name: "a ConfigMap, as variables and as a volume", state: Stuck, causes: []string{"MissingConfig 2 pods: missing ConfigMap c", "MissingConfig 1 pod: missing key k in Secret s"},
		objects: []string{
			pod("a", "", waiting("CreateContainerConfigError", `configmap "c" not found`)),
			pod("b", "", waiting("ContainerCreating", "")), warning("b", "FailedMount", `MountVolume.SetUp failed for volume "v" : configmap "c" not found`),
			pod("c", "", waiting("CreateContainerConfigError", "couldn't find key k in Secret ns/s")),
		},
	},
	{
		name: "a readiness gate", state: Stuck, causes: []string{"NotReady 1 pod: waiting for readiness gate lb"},
		objects: []string{object("Pod", "a", "", "spec: {nodeName: up, readinessGates: [{conditionType: lb}]}, status: {phase: Running, conditions: [{type: Ready, status: 'False', reason: ReadinessGatesNotReady}]}")},
	},
	{name: "escapes", objects: []string{pending("a", "", "\x1b[2Jno\nroom")}, state: Stuck, causes: []string{`Unschedulable 1 pod: \x1b[2Jno room`}},
}

// decode adds the Ready node "up".
func decode(t *testing.T, texts []string, change func(runtime.Object)) *Objects {
	t.Helper()
	objects := &Objects{}
	for _, text := range append([]string{node("up", "True", "")}, texts...) {
		decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(text), nil, nil)
		if err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		change(decoded)
		objects.add(decoded)
	}
	return objects
}

func TestJudgeNamesTheCheckThatKillsAContainer(t *testing.T) {
	crashing := pod("a", "", "containerStatuses: [{name: app, state: {terminated: {exitCode: 137}}}]")
	for event, want := range map[string]string{
		warning("a", "Unhealthy", "Liveness probe failed: 500"):     "restart count 0: Liveness probe failed: 500",
		warning("a", "FailedPostStartHook", "PostStartHook failed"): "restart count 0: PostStartHook failed",
		warning("a", "Unhealthy", "Readiness probe failed: 500"):    "restart count 0",
	} {
		objects := decode(t, []string{crashing, event}, trim)
		objects.Scope.Selector = labels.Everything()
		if causes := Judge(objects).Causes; len(causes) != 1 || causes[0].Message != want {
			t.Errorf("got %+v, want the message %q", causes, want)
		}
	}
}

func TestJudge(t *testing.T) {
	for _, test := range judgeCases {
		t.Run(test.name, func(t *testing.T) {
			selector, err := labels.Parse(test.selector)
			if err != nil {
				t.Fatal(err)
			}
			judge := func(texts []string, change func(runtime.Object)) Verdict {
				objects := decode(t, texts, change)
				objects.Scope.Selector, objects.Hidden = selector, test.hidden
				return Judge(objects)
			}
			got := judge(test.objects, dropManagedFields)
			var causes []string
			for _, cause := range got.Causes {
				causes = append(causes, fmt.Sprint(cause.Reason, " ", cause))
			}
			if got.State != test.state || !slices.Equal(causes, test.causes) {
				t.Errorf("got %s %q, want %s %q", got.State, causes, test.state, test.causes)
			}
			reversed := slices.Clone(test.objects)
			slices.Reverse(reversed)
			if diff := cmp.Diff(got, judge(reversed, trim)); diff != "" {
				t.Errorf("trimmed and reversed objects give another verdict:\n%s", diff)
			}
		})
	}
}

func TestLines(t *testing.T) {
	texts := []string{node("down", "False", "")}
	for index := range 5 {
		texts = append(texts, pending(fmt.Sprint("p", index), "", "0/2 nodes are available: 1 Insufficient cpu."))
	}
	for index := range causesShown + 1 {
		texts = append(texts, pending(fmt.Sprint("q", index), fmt.Sprint("schedulerName: s", index), ""))
	}
	lines := Judge(decode(t, texts, trim)).Lines()
	want := []string{
		"Stuck: 0 of 26 workloads done",
		"5 pods: insufficient cpu",
		"  Pod ns/p0, Pod ns/p1, Pod ns/p2 and 2 more",
		"  pod ns/p0: 0/2 nodes are available: 1 Insufficient cpu.",
		"and 2 more causes; -o json lists them all",
		"Note: 1 of 2 nodes not Ready",
	}
	if diff := cmp.Diff(want, slices.Concat(lines[:4], lines[len(lines)-2:])); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkJudge has 100,000 pods in 1,000 ReplicaSets, and every second one fits no node.
func BenchmarkJudge(b *testing.B) {
	objects := &Objects{Hidden: []string{resourceNodes}}
	for index := range 100_000 {
		owner := types.UID(fmt.Sprint("set-", index/100))
		if index%100 == 0 {
			objects.add(&appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: string(owner), UID: owner}, Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(100))}})
		}
		condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
		if index%2 == 0 {
			condition = corev1.PodCondition{Type: corev1.PodScheduled, Message: "0/5000 nodes are available: 5000 Insufficient cpu."}
		}
		objects.add(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", index), OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kindReplicaSet, UID: owner, Controller: new(true)}}},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{condition}},
		})
	}
	b.Run("survey", func(b *testing.B) {
		for b.Loop() {
			newSurvey(objects)
		}
	})
	b.Run("verdict", func(b *testing.B) {
		for b.Loop() {
			Judge(objects)
		}
	})
}
