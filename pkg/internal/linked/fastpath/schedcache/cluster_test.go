package schedcache

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// testCluster is upstream's scheduler, whose cache and listers a test changes by hand. Its client serves only ResourceClaims.
type testCluster struct {
	*testing.T
	random   *rand.Rand
	engine   *scheduler.Scheduler
	profiles []config.KubeSchedulerProfile
	listers  informers.SharedInformerFactory
	snapshot *cache.Snapshot
	logger   klog.Logger

	// affinities says whether new pods may have one, which makes InterPodAffinity run for all others too.
	affinities               bool
	made                     int
	nodes                    []*corev1.Node
	bound, assumed, nominees []*corev1.Pod
}

func newTestCluster(t *testing.T, seed uint64, nodes int) *testCluster {
	defaults, err := latest.Default()
	testutil.NoError(t, err)
	client := fake.NewClientset()
	w := &testCluster{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), profiles: defaults.Profiles,
		listers: scheduler.NewInformerFactory(client, 0, nil), snapshot: cache.NewEmptySnapshot(), logger: klog.Background(),
	}
	w.engine, err = scheduler.New(t.Context(), client, w.listers, nil, func(string) events.EventRecorderLogger { return &events.FakeRecorder{} },
		scheduler.WithProfiles(w.profiles...), scheduler.WithNodeInfoSnapshot(w.snapshot))
	testutil.NoError(t, err)
	for _, namespace := range []string{"a", "b"} {
		testutil.NoError(t, w.listers.Core().V1().Namespaces().Informer().GetStore().Add(&corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{"team": namespace}},
		}))
		for app := range len(templates()) {
			name := fmt.Sprint("app", app)
			testutil.NoError(t, w.listers.Apps().V1().ReplicaSets().Informer().GetStore().Add(&appsv1.ReplicaSet{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
				Spec:       appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}},
			}))
		}
	}
	w.addClaims(client)
	for range nodes {
		w.addNode()
	}
	return w
}

func pick[T any](w *testCluster, among ...T) T { return among[w.random.IntN(len(among))] }

// take removes one at random.
func take[T any](w *testCluster, from *[]T) T {
	at := w.random.IntN(len(*from))
	taken := (*from)[at]
	*from = slices.Delete(*from, at, at+1)
	return taken
}

func (w *testCluster) name(group string) string {
	w.made++
	return fmt.Sprint(group, w.made)
}

func (w *testCluster) addNode() {
	name := w.name("node")
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}}
	w.resize(node)
	for range 9 {
		w.relabel(node)
	}
	w.nodes = append(w.nodes, node)
	w.engine.Cache.AddNode(w.logger, node)
}

func (w *testCluster) resize(node *corev1.Node) {
	node.Status.Allocatable = corev1.ResourceList{
		"cpu": resource.MustParse(pick(w, "1", "4", "16")), "memory": resource.MustParse(pick(w, "2Gi", "32Gi")),
		"pods": resource.MustParse(pick(w, "3", "110")), "example.test/gpu": resource.MustParse(pick(w, "0", "2")),
	}
}

func (w *testCluster) relabel(node *corev1.Node) {
	key := pick(w, corev1.LabelTopologyZone, corev1.LabelTopologyZone, "disk", corev1.LabelHostname, "rack", "row")
	if node.Labels[key] = pick(w, "x", "x", "x", "y", "z", ""); w.random.IntN(4) == 0 {
		delete(node.Labels, key)
	}
}

func (w *testCluster) changeNode(change func(*corev1.Node)) {
	old := take(w, &w.nodes)
	node := old.DeepCopy()
	change(node)
	w.nodes = append(w.nodes, node)
	w.engine.Cache.UpdateNode(w.logger, old, node)
}

// changePod drops the pod if change is nil.
func (w *testCluster) changePod(change func(*corev1.Pod)) {
	if len(w.bound) == 0 {
		return
	}
	old := take(w, &w.bound)
	if change == nil {
		testutil.NoError(w.T, w.engine.Cache.RemovePod(w.logger, old))
		return
	}
	pod := old.DeepCopy()
	change(pod)
	w.bound = append(w.bound, pod)
	testutil.NoError(w.T, w.engine.Cache.UpdatePod(w.logger, old, pod))
}

// churn makes one change of the kinds that a cache could miss.
func (w *testCluster) churn() {
	pick(w,
		func() { w.changeNode(w.relabel) },
		func() { w.changeNode(w.resize) },
		func() {
			w.changeNode(func(node *corev1.Node) {
				node.Spec.Taints = pick(w, nil, nil,
					[]corev1.Taint{{Key: "t", Effect: corev1.TaintEffectNoSchedule}}, []corev1.Taint{{Key: "t", Effect: corev1.TaintEffectPreferNoSchedule}})
				node.Spec.Unschedulable = w.random.IntN(6) == 0
			})
		},
		func() {
			w.changeNode(func(node *corev1.Node) {
				node.Status.Images = pick(w, nil, nil, []corev1.ContainerImage{{Names: []string{"web:1"}, SizeBytes: 900 << 20}})
			})
		},
		func() { w.changePod(nil) },
		func() { w.changePod(func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{} }) },
		func() { w.changePod(func(pod *corev1.Pod) { pod.Labels["app"] = fmt.Sprint("app", w.random.IntN(5)) }) },
		w.changeService, w.changeDeviceClass, w.preempt, w.addOrRemoveNode,
	)()
}

func (w *testCluster) addOrRemoveNode() {
	if w.random.IntN(8) == 0 {
		w.addNode()
	} else if len(w.nodes) > 10 && w.random.IntN(8) == 0 {
		testutil.NoError(w.T, w.engine.Cache.RemoveNode(w.logger, take(w, &w.nodes)))
	}
}

func (w *testCluster) changeService() {
	testutil.NoError(w.T, w.listers.Core().V1().Services().Informer().GetStore().Update(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "front"},
		Spec:       corev1.ServiceSpec{Selector: pick(w, nil, map[string]string{"tier": "front"})},
	}))
}

func (w *testCluster) changeDeviceClass() {
	classes := w.engine.Profiles[corev1.DefaultSchedulerName].SharedDRAManager().DeviceClassResolver().(*extendedresourcecache.ExtendedResourceCache)
	class := &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: "gpu"}, Spec: resourcev1.DeviceClassSpec{ExtendedResourceName: new("example.test/gpu")}}
	testutil.NoError(w.T, w.listers.Resource().V1().DeviceClasses().Informer().GetStore().Update(class))
	if classes.OnDelete(class); w.random.IntN(3) == 0 {
		classes.OnAdd(class, false)
	}
}

// preempt removes a victim and nominates a large pod, which changes no node. Or it ends a nomination.
func (w *testCluster) preempt() {
	pods := w.listers.Core().V1().Pods().Informer().GetStore()
	if len(w.nominees) > 2 {
		w.engine.SchedulingQueue.DeleteNominatedPodIfExists(take(w, &w.nominees))
		return
	}
	w.changePod(nil)
	pod := w.podOf(w.random.IntN(3))
	pod.Spec.Priority = new(int32(10))
	pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse(pick(w, "16", "0"))}
	testutil.NoError(w.T, pods.Add(pod))
	info, err := framework.NewPodInfo(pod)
	testutil.NoError(w.T, err)
	w.engine.SchedulingQueue.AddNominatedPod(w.logger, info, &fwk.NominatingInfo{NominatingMode: fwk.ModeOverride, NominatedNodeName: pick(w, w.nodes...).Name})
	w.nominees = append(w.nominees, pod)
}

// place assumes a pod on a node. The bind of an earlier one then succeeds or fails.
func (w *testCluster) place(pod *corev1.Pod, node string) {
	pod.Spec.NodeName = node
	testutil.NoError(w.T, w.engine.Cache.AssumePod(w.logger, pod))
	if w.assumed = append(w.assumed, pod); len(w.assumed) < 3 {
		return
	}
	if pod = take(w, &w.assumed); w.random.IntN(4) == 0 {
		testutil.NoError(w.T, w.engine.Cache.ForgetPod(w.logger, pod))
		return
	}
	testutil.NoError(w.T, w.engine.Cache.AddPod(w.logger, pod))
	w.bound = append(w.bound, pod)
}

func (w *testCluster) podOf(template int) *corev1.Pod {
	name, app := w.name("pod"), fmt.Sprint("app", template)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pick(w, "a", "a", "b"), Name: name, UID: types.UID(name),
			Labels:          map[string]string{"app": app, "tier": pick(w, "front", "back")},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			SchedulerName: corev1.DefaultSchedulerName, Hostname: name,
			Containers: []corev1.Container{{Name: name, Image: pick(w, "web:1", "web:1", "web:2"), VolumeMounts: []corev1.VolumeMount{{Name: name}}}},
			Volumes:    []corev1.Volume{{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}}},
		},
	}
	templates()[template](pod)
	if w.random.IntN(3) == 0 {
		w.addConstraints(pod)
	}
	if w.affinities && w.random.IntN(4) == 0 {
		w.addAffinity(pod)
	}
	return pod
}

func (w *testCluster) selector(pod *corev1.Pod) *metav1.LabelSelector {
	having := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: operator, Values: values}}}
	}
	own := &metav1.LabelSelector{MatchLabels: maps.Clone(pod.Labels)}
	return pick(w, own, own, own, own, having(metav1.LabelSelectorOpIn, "app1"), having(metav1.LabelSelectorOpIn, "app4", "app5"),
		having(metav1.LabelSelectorOpNotIn, "app0"), having(metav1.LabelSelectorOpIn, "absent"), &metav1.LabelSelector{}, nil)
}

func (w *testCluster) topologyKey() string {
	return pick(w, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone, "disk", pick(w, "disk", "rack", "row"))
}

func (w *testCluster) addConstraints(pod *corev1.Pod) {
	policies := []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
	for range pick(w, 1, 1, 2) {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: pick[int32](w, 1, 1, 3), TopologyKey: w.topologyKey(), LabelSelector: w.selector(pod), MatchLabelKeys: pick(w, nil, []string{"tier"}),
			WhenUnsatisfiable: pick(w, corev1.DoNotSchedule, corev1.ScheduleAnyway), MinDomains: pick(w, nil, nil, new(int32(4)), new(int32(9))),
			NodeAffinityPolicy: pick(w, policies...), NodeTaintsPolicy: pick(w, policies...),
		})
	}
}

func (w *testCluster) addAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	together, apart := &corev1.PodAffinity{}, &corev1.PodAntiAffinity{}
	pod.Spec.Affinity.PodAffinity, pod.Spec.Affinity.PodAntiAffinity = together, apart
	for range pick(w, 1, 1, 2) {
		term := corev1.PodAffinityTerm{
			TopologyKey: w.topologyKey(), LabelSelector: w.selector(pod), Namespaces: pick(w, nil, nil, []string{"b"}),
			NamespaceSelector: pick(w, nil, nil, &metav1.LabelSelector{}, &metav1.LabelSelector{MatchLabels: map[string]string{"team": "a"}}),
		}
		if w.random.IntN(3) == 0 {
			terms := pick(w, &together.RequiredDuringSchedulingIgnoredDuringExecution, &apart.RequiredDuringSchedulingIgnoredDuringExecution)
			*terms = append(*terms, term)
		} else {
			terms := pick(w, &together.PreferredDuringSchedulingIgnoredDuringExecution, &apart.PreferredDuringSchedulingIgnoredDuringExecution)
			*terms = append(*terms, corev1.WeightedPodAffinityTerm{Weight: pick[int32](w, 9, 100), PodAffinityTerm: term})
		}
	}
}

func templates() []func(*corev1.Pod) {
	requests := func(list corev1.ResourceList) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests = list }
	}
	return []func(*corev1.Pod){
		func(*corev1.Pod) {},
		func(pod *corev1.Pod) { pod.OwnerReferences = nil },
		requests(corev1.ResourceList{"cpu": resource.MustParse("600m"), "memory": resource.MustParse("1Gi")}),
		requests(corev1.ResourceList{"example.test/gpu": resource.MustParse("1")}),
		func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"disk": "x"} },
		func(pod *corev1.Pod) {
			pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		},
		func(pod *corev1.Pod) { pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} },
		func(pod *corev1.Pod) {
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
				Weight: 7, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "disk", Operator: corev1.NodeSelectorOpExists}}},
			}}}}
		},
		func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80, Protocol: corev1.ProtocolUDP}}
		},
		func(pod *corev1.Pod) {
			pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "one-writer"}}
		},
		func(pod *corev1.Pod) {
			pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Labels["tier"]}}
		},
		func(pod *corev1.Pod) {
			pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "device", ResourceClaimName: new(pod.Labels["tier"])}}
		},
	}
}
