package lease

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

func TestRenewed(t *testing.T) {
	now := metav1.NewMicroTime(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	fresh := func(edit func(*coordinationv1.Lease)) *coordinationv1.Lease {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{
				Name: "n", Namespace: "kube-node-lease",
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: "n", UID: "uid"}},
			},
			Spec: coordinationv1.LeaseSpec{HolderIdentity: new("n"), LeaseDurationSeconds: new(int32(4)), RenewTime: &now},
		}
		edit(lease)
		return lease
	}
	asIs := func(*coordinationv1.Lease) {}
	for _, test := range []struct {
		name          string
		current, want *coordinationv1.Lease
	}{
		{"none", nil, fresh(asIs)},
		{
			"ours",
			fresh(func(l *coordinationv1.Lease) { l.ResourceVersion, l.Spec.RenewTime = "7", &metav1.MicroTime{} }),
			fresh(func(l *coordinationv1.Lease) { l.ResourceVersion = "7" }),
		},
		{"of an earlier node of this name", fresh(func(l *coordinationv1.Lease) { l.OwnerReferences[0].UID = "old" }), fresh(asIs)},
		{
			"another's, far from expired",
			fresh(func(l *coordinationv1.Lease) {
				l.Spec.HolderIdentity, l.Spec.LeaseDurationSeconds = new("other"), new(int32(3600))
			}),
			fresh(func(l *coordinationv1.Lease) { l.Spec.AcquireTime, l.Spec.LeaseTransitions = &now, new(int32(1)) }),
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			before := test.current.DeepCopy()
			got := Renewed(test.current, node.Info{Name: "n", UID: "uid"}, 3500*time.Millisecond, now.Time)
			if diff := cmp.Diff(test.want, got) + cmp.Diff(before, test.current); diff != "" {
				t.Error(diff)
			}
		})
	}
}
