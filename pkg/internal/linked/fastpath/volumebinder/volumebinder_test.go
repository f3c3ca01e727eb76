package volumebinder

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

const class = "standard"

// storage is upstream's binder over a fake API server, with one node and one pod that has the claim "data".
type storage struct {
	client   *fake.Clientset
	upstream volumebinding.SchedulerVolumeBinder
	ours     promptBinder
	node     *corev1.Node
	pod      *corev1.Pod
	claim    *corev1.PersistentVolumeClaim
}

func sized(gibibytes int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(fmt.Sprint(gibibytes, "Gi"))}
}

func volumeOn(node, name string, gibibytes int, claim *corev1.ObjectReference) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: class, Capacity: sized(gibibytes), ClaimRef: claim,
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
			}}}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
	}
}

func newStorage(t *testing.T, volumes ...runtime.Object) *storage {
	s := &storage{
		node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "here", Labels: map[string]string{corev1.LabelHostname: "here"}}},
		pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "db"}, Spec: corev1.PodSpec{NodeName: "here", Volumes: []corev1.Volume{
			{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}},
		}}},
		claim: &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "data", UID: "current", ResourceVersion: "1"},
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new(class), Resources: corev1.VolumeResourceRequirements{Requests: sized(2)}},
		},
	}
	s.client = fake.NewSimpleClientset(append(volumes, s.node, s.pod, s.claim, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: "example.test", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})...)
	factory := informers.NewSharedInformerFactory(s.client, 0)
	core, stores := factory.Core().V1(), factory.Storage().V1()
	var err error
	s.upstream, err = volumebinding.NewVolumeBinder(klog.Background(), s.client, feature.Features{}, core.Pods(), core.Nodes(), stores.CSINodes(),
		core.PersistentVolumeClaims(), core.PersistentVolumes(), stores.StorageClasses(),
		volumebinding.CapacityCheck{CSIDriverInformer: stores.CSIDrivers(), CSIStorageCapacityInformer: stores.CSIStorageCapacities()}, time.Minute)
	testutil.NoError(t, err)
	s.ours = promptBinder{freeVolumes{s.upstream}, core.Nodes().Lister(), core.PersistentVolumeClaims().Lister()}
	factory.Start(t.Context().Done())
	synctest.Wait()
	return s
}

func (s *storage) find(t *testing.T, binder volumebinding.SchedulerVolumeBinder) (*volumebinding.PodVolumes, string) {
	claims, err := binder.GetPodVolumeClaims(klog.Background(), s.pod)
	testutil.NoError(t, err)
	found, conflicts, err := binder.FindPodVolumes(klog.Background(), s.pod, claims, s.node)
	testutil.NoError(t, err)
	text := fmt.Sprint(conflicts, " provisions: ", len(found.DynamicProvisions))
	for _, binding := range found.StaticBindings {
		text += fmt.Sprint(" binds: ", binding.StorageResource().Capacity>>30)
	}
	return found, text
}

func TestChoicesEqualUpstreams(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			owners := []*corev1.ObjectReference{nil, {Namespace: "a", Name: "data"}, {Namespace: "a", Name: "data", UID: "earlier"}, {Namespace: "b", Name: "data"}}
			var volumes []runtime.Object
			// Each owner has one, as upstream takes any of those that are reserved for the claim.
			for at, size := range random.Perm(len(owners)) {
				volumes = append(volumes, volumeOn([]string{"here", "there"}[random.IntN(2)], fmt.Sprint(at), 1+size, owners[at]))
			}
			s := newStorage(t, volumes...)
			_, want := s.find(t, s.upstream)
			if _, got := s.find(t, s.ours); got != want {
				t.Errorf("seed %d: got %s, want %s", seed, got, want)
			}
			seen[want] = true
		})
	}
	if len(seen) < 4 {
		t.Errorf("the cases gave only %v", seen)
	}
}

func TestTheWaitEndsWhenTheClaimIsBound(t *testing.T) {
	const provisioning = 20 * time.Millisecond
	for _, test := range []struct {
		node   string
		fails  bool
		within time.Duration
	}{{node: "here", within: 2 * provisioning}, {node: "there", fails: true, within: time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			s := newStorage(t)
			volumes, _ := s.find(t, s.ours)
			testutil.Must(s.ours.AssumePodVolumes(klog.Background(), s.pod, s.node.Name, volumes))(t)
			volumes.StaticBindings = []*volumebinding.BindingInfo{}
			time.AfterFunc(provisioning, func() {
				bound, core := s.claim.DeepCopy(), s.client.CoreV1()
				bound.ResourceVersion, bound.Spec.VolumeName = "2", "made"
				bound.Annotations = map[string]string{volume.AnnBindCompleted: "yes", volume.AnnSelectedNode: s.node.Name}
				_, _ = core.PersistentVolumes().Create(context.Background(), volumeOn(test.node, "made", 2, nil), metav1.CreateOptions{})
				_, _ = core.PersistentVolumeClaims("a").Update(context.Background(), bound, metav1.UpdateOptions{})
			})
			began := time.Now()
			err := s.ours.BindPodVolumes(t.Context(), s.pod, volumes)
			if took := time.Since(began); (err != nil) != test.fails || took < provisioning || took > test.within {
				t.Errorf("a volume on %q: error %v after %s", test.node, err, took)
			}
			time.Sleep(time.Second) // Upstream's own look.
		})
	}
}
