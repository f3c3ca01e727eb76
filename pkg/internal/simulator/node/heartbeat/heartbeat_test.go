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

func TestTheListerRenewsTheLeasesOfLiveNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var relay Relay
		if relay.Listening() {
			t.Fatal("the relay has a listener before Listen")
		}
		listening, stopListening := context.WithCancel(t.Context())
		shared := informers.NewSharedInformerFactory(&kubernetes.Clientset{}, 0)
		store := shared.Coordination().V1().Leases().Informer().GetStore()
		lister := relay.Listen(listening, shared).Coordination().V1().Leases().Lister().Leases(corev1.NamespaceNodeLease)
		write := func(at time.Time) *coordinationv1.Lease {
			lease := &coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{Name: "n", Namespace: corev1.NamespaceNodeLease},
				Spec:       coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(at))},
			}
			if err := store.Update(lease); err != nil {
				t.Fatal(err)
			}
			return lease
		}
		// expect reads the Lease as the node controller's next pass does.
		var seen time.Time
		expect := func(when string, want bool) {
			t.Helper()
			time.Sleep(5 * time.Second)
			lease, err := lister.Get("n")
			renewed := err == nil && lease.Spec.RenewTime.After(seen)
			if renewed {
				seen = lease.Spec.RenewTime.Time
			}
			if renewed != want {
				t.Errorf("%s: renewed is %v, want %v", when, renewed, want)
			}
		}

		expect("with no simulator", false)
		alive := true
		answering, stopAnswering := context.WithCancel(t.Context())
		relay.Answer(answering, func(node string) bool { return alive && node == "n" })
		expect("before the Lease is created", true)
		expect("still before it", true)
		written := time.Now()
		lease := write(written)
		for range 100 {
			expect("while the next write waits", true)
		}
		if !lease.Spec.RenewTime.Time.Equal(written) {
			t.Error("the cached Lease was changed")
		}
		alive = false
		expect("in an outage", false)
		write(written.Add(time.Second))
		expect("after a write that began before the last reads", true)
		expect("later in the outage", false)
		alive = true
		expect("after the outage", true)
		stopAnswering()
		expect("after the simulator has stopped", false)

		if !relay.Listening() {
			t.Error("the relay has no listener")
		}
		stopListening()
		if synctest.Wait(); relay.Listening() {
			t.Error("the relay has a listener after that has stopped")
		}
	})
}
