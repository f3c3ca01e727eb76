package heartbeat

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
)

func TestListerGivesTheLatestHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := time.Now()
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: "n", Namespace: corev1.NamespaceNodeLease, ResourceVersion: "1"},
			Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(written))},
		}
		var relay Relay
		if relay.Send(lease, written) {
			t.Fatal("a heartbeat was taken before anything listened")
		}
		ctx, stop := context.WithCancel(t.Context())
		shared := informers.NewSharedInformerFactory(&kubernetes.Clientset{}, 0)
		store := shared.Coordination().V1().Leases().Informer().GetStore()
		lister := relay.Listen(ctx, shared).Coordination().V1().Leases().Lister().Leases(corev1.NamespaceNodeLease)
		expect := func(when string, cached *coordinationv1.Lease, want time.Time) {
			t.Helper()
			if err := store.Update(cached); err != nil {
				t.Fatal(err)
			}
			if got, err := lister.Get("n"); err != nil || !got.Spec.RenewTime.Time.Equal(want) {
				t.Errorf("%s: got %v and the error %v, want the renew time %v", when, got, err, want)
			}
		}

		expect("before a heartbeat", lease, written)
		if !relay.Send(lease, written.Add(time.Second)) {
			t.Fatal("the heartbeat was not taken")
		}
		expect("after it", lease, written.Add(time.Second))
		if !lease.Spec.RenewTime.Time.Equal(written) {
			t.Error("the cached Lease was changed")
		}
		next := lease.DeepCopy()
		next.ResourceVersion, next.Spec.RenewTime.Time = "2", written.Add(time.Minute)
		expect("after the next write", next, written.Add(time.Minute))

		stop()
		synctest.Wait()
		if relay.Send(next, written) {
			t.Error("a heartbeat was taken after the listener had stopped")
		}
	})
}
