package schedcache

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-helpers/storage/volume"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// addClaims gives each tier a volume and a device, on other nodes than the other tier's. So pods with one signature fit on different nodes.
func (w *testCluster) addClaims(client kubernetes.Interface) {
	core := w.listers.Core().V1()
	for _, namespace := range []string{"a", "b"} {
		for tier, disk := range map[string]string{"front": "x", "back": "y"} {
			meta := metav1.ObjectMeta{Namespace: namespace, Name: tier, UID: types.UID(namespace + tier), Annotations: map[string]string{volume.AnnBindCompleted: "yes"}}
			nodes := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "disk", Operator: corev1.NodeSelectorOpIn, Values: []string{disk}}},
			}}}
			testutil.NoError(w.T, core.PersistentVolumes().Informer().GetStore().Add(&corev1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: namespace + tier}, Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: nodes}},
			}))
			testutil.NoError(w.T, core.PersistentVolumeClaims().Informer().GetStore().Add(&corev1.PersistentVolumeClaim{
				ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: namespace + tier},
			}))
			testutil.Must(client.ResourceV1().ResourceClaims(namespace).Create(w.Context(), &resourcev1.ResourceClaim{
				ObjectMeta: meta, Status: resourcev1.ResourceClaimStatus{Allocation: &resourcev1.AllocationResult{NodeSelector: nodes}},
			}, metav1.CreateOptions{}))(w.T)
		}
	}
	// The plugin's cache of these is filled only by events.
	go w.listers.Resource().V1().ResourceClaims().Informer().RunWithContext(w.Context())
	testutil.NoError(w.T, wait.PollUntilContextCancel(w.Context(), time.Millisecond, true, func(context.Context) (bool, error) {
		claims, err := w.engine.Profiles[corev1.DefaultSchedulerName].SharedDRAManager().ResourceClaims().List()
		return len(claims) == 4, err
	}))
}
