// Package lease renews the Leases by which nodes show that they are alive.
package lease

import (
	"math"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

// Renewed returns the Lease of owner as renewed at now, whoever holds the
// current one, which may be nil. As under a kubelet, the holder is the node.
func Renewed(current *coordinationv1.Lease, owner node.Info, duration time.Duration, now time.Time) *coordinationv1.Lease {
	lease := current.DeepCopy()
	if lease == nil {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: owner.Name, Namespace: corev1.NamespaceNodeLease}}
	}
	lease.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: owner.Name, UID: owner.UID}}
	spec := &lease.Spec
	spec.RenewTime = new(metav1.NewMicroTime(now))
	if current != nil && ptr.Deref(spec.HolderIdentity, "") != owner.Name {
		spec.AcquireTime = spec.RenewTime
		spec.LeaseTransitions = new(min(ptr.Deref(spec.LeaseTransitions, 0), math.MaxInt32-1) + 1)
	}
	spec.HolderIdentity = &owner.Name
	spec.LeaseDurationSeconds = new(int32(math.Ceil(duration.Seconds())))
	return lease
}
