package report

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

const gpu = "nvidia.com/gpu"

var epoch = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// quantities takes names and amounts in turn.
func quantities(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

func newNode(name, zone string, allocatable corev1.ResourceList) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelTopologyZone: zone}},
		Status: corev1.NodeStatus{
			Allocatable: allocatable, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.37.2"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// newPod is created at epoch. On a node, it is scheduled a second later and ready after three.
func newPod(name, node string, requests corev1.ResourceList) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(epoch)},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{
			{Name: "main", Image: "example.test/app:1", Resources: corev1.ResourceRequirements{Requests: requests}},
		}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(epoch.Add(time.Second))},
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(epoch.Add(3 * time.Second))},
		}},
	}
	if node == "" {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "0/5000 nodes are available: 5000 Insufficient " + gpu + ".",
		}}}
	}
	return pod
}

func newWarning(pod, reason, message string, at time.Time) *corev1.Event {
	return &corev1.Event{
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "default", Name: pod},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: metav1.NewTime(at),
	}
}

// generate makes an unevenly filled cluster of ReplicaSets of 100 pods, of which every 50th finds no node.
func generate(nodes, pods int) (*readiness.Objects, []podtimes.Times) {
	random := rand.New(rand.NewPCG(1, 2))
	objects := &readiness.Objects{}
	for i := range nodes {
		node := newNode(fmt.Sprint("node-", i), fmt.Sprint("zone-", i%6), quantities("cpu", "16", "memory", "64Gi", "pods", "110"))
		if i%12 < 2 {
			node.Status.Allocatable[gpu] = resource.MustParse("8")
		}
		if node.Spec.Unschedulable = i%211 == 7; i%307 == 5 {
			node.Status.Conditions[0].Status = corev1.ConditionUnknown
		}
		objects.Nodes = append(objects.Nodes, node)
	}
	seen := make([]podtimes.Times, pods)
	var owner *appsv1.ReplicaSet
	for i := range pods {
		stuck := i/100%50 == 1
		if i%100 == 0 {
			name := fmt.Sprint("app-", i/100)
			owner = &appsv1.ReplicaSet{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name)},
				Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(100))}, Status: appsv1.ReplicaSetStatus{Replicas: 100},
			}
			objects.ReplicaSets = append(objects.ReplicaSets, owner)
		}
		name, node := fmt.Sprint(owner.Name, "-", i), objects.Nodes[max(random.IntN(nodes), random.IntN(nodes))].Name
		seen[i] = podtimes.Times{UID: types.UID(name), Namespace: "default", Created: epoch.UnixMicro() + int64(i)*1500}
		if stuck {
			node = ""
			objects.Events = append(objects.Events, newWarning(name, "FailedScheduling", "0/5000 nodes are available: 5000 Insufficient "+gpu+".", epoch))
		} else {
			seen[i].Scheduled = seen[i].Created + int64(i)*400 + random.Int64N(9000)
			seen[i].Ready = seen[i].Scheduled + random.Int64N(int64(pods)*200)
			owner.Status.ReadyReplicas++
			owner.Status.AvailableReplicas++
		}
		pod := newPod(name, node, quantities("cpu", "300m", "memory", "512Mi"))
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
		objects.Pods = append(objects.Pods, pod)
	}
	return objects, seen
}

func asObjects[T runtime.Object](items []T) []runtime.Object {
	objects := make([]runtime.Object, len(items))
	for i, item := range items {
		objects[i] = item
	}
	return objects
}

// serve answers lists from loopback, as protobuf and only in pages.
func serve(t testing.TB, objects *readiness.Objects) readiness.Client {
	items := map[string][]runtime.Object{
		"pods": asObjects(objects.Pods), "nodes": asObjects(objects.Nodes), "events": asObjects(objects.Events), "replicasets": asObjects(objects.ReplicaSets),
	}
	lists := map[string]runtime.Object{
		"pods": &corev1.PodList{}, "nodes": &corev1.NodeList{}, "events": &corev1.EventList{}, "persistentvolumeclaims": &corev1.PersistentVolumeClaimList{},
		"deployments": &appsv1.DeploymentList{}, "statefulsets": &appsv1.StatefulSetList{}, "daemonsets": &appsv1.DaemonSetList{},
		"replicasets": &appsv1.ReplicaSetList{}, "jobs": &batchv1.JobList{}, "replicationcontrollers": &corev1.ReplicationControllerList{},
	}
	encoder := scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme),
		schema.GroupVersions{corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion, batchv1.SchemeGroupVersion})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		if name == "version" {
			_, _ = w.Write([]byte(`{"gitVersion": "v1.37.2"}`))
			return
		}
		from, _ := strconv.Atoi(r.FormValue("continue"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		if lists[name] == nil || limit == 0 {
			http.Error(w, "unexpected request "+r.URL.String(), http.StatusBadRequest)
			return
		}
		list, to := lists[name].DeepCopyObject(), min(from+limit, len(items[name]))
		if to < len(items[name]) {
			list.(metav1.ListInterface).SetContinue(strconv.Itoa(to))
		}
		_ = meta.SetList(list, items[name][from:to])
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		_ = encoder.Encode(list, w)
	}))
	t.Cleanup(server.Close)
	client, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL, QPS: -1})
	testutil.NoError(t, err)
	return readiness.Client{Typed: client}
}
