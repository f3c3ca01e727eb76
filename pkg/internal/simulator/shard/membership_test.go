package shard

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

// atOnce is far less than renewPeriod, so only the watch can explain it.
const atOnce = 100 * time.Millisecond

func TestReplicasComeAndGoAtOnce(t *testing.T) {
	inFakeCluster(t, func(w *fakeCluster) {
		a := w.start()
		w.expect(atOnce, a)
		b, c := w.start(), w.start()
		if w.expect(atOnce, a, b, c) != a {
			w.Error("a newcomer took the lead")
		}
		a.stop()
		w.expect(atOnce, b, c)
	})
}

func TestACutOffReplicaStopsBeforeOthersTakeOver(t *testing.T) {
	inFakeCluster(t, func(w *fakeCluster) {
		a, b, c := w.start(), w.start(), w.start()
		w.expect(time.Second, a, b, c)
		a.cut.Store(true)
		w.expect(leaseDuration+2*renewPeriod, b, c)
		a.cut.Store(false)
		w.expect(renewPeriod, a, b, c)
	})
}

func TestOutages(t *testing.T) {
	for _, test := range []struct {
		name        string
		span        time.Duration
		memberships int32
	}{
		{"a short one moves nothing", renewDeadline / 2, 1},
		{"after a long one nobody waits for the old Leases", time.Minute, 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			inFakeCluster(t, func(w *fakeCluster) {
				a, b := w.start(), w.start()
				w.expect(time.Second, a, b)
				a.cut.Store(true)
				b.cut.Store(true)
				w.pass(test.span)
				a.cut.Store(false)
				b.cut.Store(false)
				w.expect(renewPeriod, a, b)
				if a.memberships.Load() != test.memberships || b.memberships.Load() != test.memberships {
					w.Errorf("the replicas had %d and %d memberships", a.memberships.Load(), b.memberships.Load())
				}
			})
		})
	}
}

func TestNoSlotHasTwoOwnersWhateverFails(t *testing.T) {
	inFakeCluster(t, func(w *fakeCluster) {
		chance := rand.New(rand.NewPCG(1, 2))
		live := []*replica{w.start(), w.start(), w.start(), w.start()}
		for range 60 {
			switch i := chance.IntN(len(live)); chance.IntN(3) {
			case 0:
				live[i].cut.Store(!live[i].cut.Load())
			case 1:
				live[i].deaf.Store(!live[i].deaf.Load())
			default:
				live[i].stop()
				live[i] = w.start()
			}
			w.pass(time.Duration(chance.Int64N(int64(8 * time.Second))))
		}
		for _, r := range live {
			r.cut.Store(false)
			r.deaf.Store(false)
		}
		w.expect(2*leaseDuration, live...)
	})
}

func TestReleasingASlotWaitsForRunningSyncs(t *testing.T) {
	inFakeCluster(t, func(w *fakeCluster) {
		a := w.start()
		w.expect(atOnce, a)
		leave, ok := a.share.Load().EnterPods("any")
		if !ok {
			w.Fatal("the only replica was not let in")
		}
		b := w.start()
		if w.pass(2 * leaseDuration); !b.writable().empty() || b.share.Load().Status().Ready {
			w.Error("a slot was handed over during a sync")
		}
		leave()
		w.expect(atOnce, a, b)
	})
}

func TestOnlyNodesAreKeptUntilTheCachesHaveCaughtUp(t *testing.T) {
	inFakeCluster(t, func(w *fakeCluster) {
		a := w.start()
		w.expect(atOnce, a)
		b := w.start()
		w.expect(atOnce, a, b)
		node := nodeIn(a.writable())
		address := netip.AddrFrom4([4]byte{10, 0, 0, byte(slotOf(node))})
		share := b.share.Load()
		let := func(leave func(), ok bool) bool {
			if ok {
				leave()
			}
			return ok
		}
		check := func(when string, want [4]bool) {
			if got := [4]bool{let(share.EnterNode(node)), let(share.EnterPods(node)), let(share.EnterLeader()), share.Contains(address)}; got != want {
				w.Errorf("%s: node, pods, lead and address are %v, want %v", when, got, want)
			}
		}
		check("beside the owner", [4]bool{})
		b.behind.Store(true)
		a.stop()
		w.pass(time.Minute)
		check("while behind", [4]bool{true})
		b.behind.Store(false)
		w.pass(renewPeriod)
		check("caught up", [4]bool{true, true, true, true})
	})
}

func TestAReplicaWhoseLeaseIsDeletedStartsAfresh(t *testing.T) {
	inFakeCluster(t, func(w *fakeCluster) {
		a := w.start()
		w.expect(atOnce, a)
		leases := w.client(&replica{}).CoordinationV1().Leases(namespace)
		list, err := leases.List(w.Context(), metav1.ListOptions{})
		if err == nil {
			err = leases.Delete(w.Context(), list.Items[0].Name, metav1.DeleteOptions{})
		}
		if w.expect(atOnce, a); err != nil || a.memberships.Load() != 2 {
			w.Errorf("got %d memberships and the error %v", a.memberships.Load(), err)
		}
	})
}

func TestARefusedReplicaSaysSoAndLeavesNothing(t *testing.T) {
	for _, verb := range []string{"list", "create", "update"} {
		t.Run(verb, func(t *testing.T) {
			inFakeCluster(t, func(w *fakeCluster) {
				client := w.client(&replica{})
				client.PrependReactor(verb, "leases", func(clienttesting.Action) (bool, runtime.Object, error) {
					return true, nil, apierrors.NewForbidden(coordinationv1.Resource("leases"), "", errors.New("cannot "+verb))
				})
				group := NewGroup(client, Settings{Group: "g", Namespace: namespace}, slog.New(slog.DiscardHandler))
				if err := group.Serve(w.Context(), NewShare(), nil); err == nil || !strings.Contains(err.Error(), "cannot "+verb) {
					w.Errorf("Serve: %v", err)
				}
				if err := group.Leave(w.Context()); err != nil {
					w.Errorf("Leave: %v", err)
				}
				a := w.start()
				w.expect(atOnce, a)
			})
		})
	}
}

type acceptAll struct{}

func (acceptAll) RoundTrip(*http.Request) (*http.Response, error) {
	return httptest.NewRecorder().Result(), nil
}

// No goroutine of the group runs here, as in the first moment after a pause.
func TestTheFenceGoesByTheClockAlone(t *testing.T) {
	inFakeCluster(t, func(w *fakeCluster) {
		group := &Group{}
		passes := func(method string) bool {
			response, err := group.Fence(acceptAll{}).RoundTrip(httptest.NewRequest(method, "/", nil))
			return err == nil && response.Body.Close() == nil
		}
		if passes(http.MethodPut) {
			w.Error("a write passed before the replica joined")
		}
		if group.writeUntil.Store(new(time.Now().Add(renewDeadline))); !passes(http.MethodPut) {
			w.Error("a write was refused under a fresh Lease")
		}
		time.Sleep(renewDeadline)
		for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete} {
			if passes(method) != (method == http.MethodGet) {
				w.Errorf("%s passes after the Lease is lost: %t", method, passes(method))
			}
		}
	})
}
