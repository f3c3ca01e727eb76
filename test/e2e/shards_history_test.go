//go:build e2e

package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
)

const shardGroupLabel = "kwokctl.dev/shard-group"

// shardedCluster is a cluster whose nodes are managed by replicas of kwok, with the Lease and node events seen so far.
type shardedCluster struct {
	fleetCluster
	*shardHistory
}

type replica struct {
	name    string
	process *os.Process
	wait    func() error
}

type shardHistory struct {
	mu       sync.Mutex
	replicas []*replica
	// leaseChanges are those of all Leases, the replicas' and the nodes', in the order of their writes.
	leaseChanges   []watch.Event
	wasReady       map[string]bool
	turnedNotReady []string
}

func newShardedCluster(t *testing.T) shardedCluster {
	// The controller manager then has upstream's grace period for nodes.
	s := shardedCluster{newFleetCluster(t, "--heartbeat-factor=1", "--extra-args=kube-controller-manager=node-monitor-grace-period=50s"), &shardHistory{wasReady: map[string]bool{}}}
	s.cluster.kwokctl("stop", "component", "kwok-controller")
	list, err := s.client.CoreV1().Nodes().List(s.Context(), metav1.ListOptions{})
	s.check(err)
	s.follow(list.ResourceVersion, s.client.CoordinationV1().Leases("").Watch, func(event watch.Event) { s.leaseChanges = append(s.leaseChanges, event) })
	s.follow(list.ResourceVersion, s.client.CoreV1().Nodes().Watch, func(event watch.Event) {
		node := event.Object.(*corev1.Node)
		ready := nodeReady(node).Status == corev1.ConditionTrue
		if s.wasReady[node.Name] && !ready {
			s.turnedNotReady = append(s.turnedNotReady, node.Name)
		}
		s.wasReady[node.Name] = ready
	})
	return s
}

func (s shardedCluster) follow(from string, start cache.WatchFuncWithContext, note func(watch.Event)) {
	watcher, err := watchtools.NewRetryWatcherWithContext(s.Context(), from, &cache.ListWatch{WatchFuncWithContext: start})
	s.check(err)
	var following sync.WaitGroup
	s.Cleanup(following.Wait)
	following.Go(func() {
		for event := range watcher.ResultChan() {
			if event.Type == watch.Error {
				s.Errorf("a watch failed: %v", event.Object)
				continue
			}
			s.mu.Lock()
			note(event)
			s.mu.Unlock()
		}
	})
}

// startReplica puts a proxy in front of the API server that puts the replica's name in the managed fields of its writes.
func (s shardedCluster) startReplica(flags ...string) *replica {
	r := &replica{name: fmt.Sprint("replica-", len(s.replicas))}
	config, err := clientcmd.BuildConfigFromFlags("", s.cluster.kubeconfig())
	s.check(err)
	transport, err := rest.TransportFor(config)
	s.check(err)
	server, err := url.Parse(config.Host)
	s.check(err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(server)
			request.Out.Header = http.Header{
				"User-Agent": {r.name}, "Accept": request.In.Header["Accept"], "Content-Type": request.In.Header["Content-Type"],
			}
		},
	})
	s.Cleanup(proxy.Close)

	var output bytes.Buffer
	command := exec.CommandContext(s.Context(), "kwok", append([]string{"--manage-all-nodes", "--shard-group=g", "--master", proxy.URL}, flags...)...)
	command.Env, command.Stderr = s.cluster.env(), &output
	s.check(command.Start())
	r.process, r.wait = command.Process, sync.OnceValue(command.Wait)
	s.Cleanup(func() {
		if err := r.wait(); s.Failed() {
			s.Logf("%s (%v):\n%s", r.name, err, &output)
		}
	})
	s.replicas = append(s.replicas, r)
	return r
}

// stopReplica fails unless the replica leaves no Lease for the others to wait out.
func (s shardedCluster) stopReplica(r *replica) {
	s.Helper()
	s.check(r.process.Signal(syscall.SIGTERM))
	s.check(r.wait())
	if _, stays := s.members()[r]; stays {
		s.Errorf("%s left its Lease behind", r.name)
	}
}

// claim is the set of slots in a replica's Lease.
type claim []byte

const leaderSlot = 256

func (c claim) has(slot int) bool { return len(c) > 0 && c[slot/8]>>(slot%8)&1 == 1 }

func (s shardedCluster) claimOf(lease *coordinationv1.Lease) (*replica, claim) {
	slots, err := hex.DecodeString(lease.Annotations["kwokctl.dev/shard-slots"])
	s.check(err)
	return s.replicas[slices.IndexFunc(s.replicas, func(r *replica) bool {
		return strings.HasSuffix(*lease.Spec.HolderIdentity, "_"+strconv.Itoa(r.process.Pid))
	})], slots
}

func (s shardedCluster) members() map[*replica]claim {
	list, err := s.client.CoordinationV1().Leases(metav1.NamespaceSystem).List(s.Context(), metav1.ListOptions{LabelSelector: shardGroupLabel})
	s.check(err)
	members := map[*replica]claim{}
	for _, lease := range list.Items {
		r, slots := s.claimOf(&lease)
		members[r] = slots
	}
	return members
}

func (s shardedCluster) leader() *replica {
	for r, slots := range s.members() {
		if slots.has(leaderSlot) {
			return r
		}
	}
	return nil
}

func (s shardedCluster) renewer(lease *coordinationv1.Lease) *replica {
	for _, entry := range lease.ManagedFields {
		for _, r := range s.replicas {
			if r.name == entry.Manager && strings.Contains(entry.FieldsV1.String(), "renewTime") {
				return r
			}
		}
	}
	return nil
}

func (s shardedCluster) leaseEvents() []watch.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.leaseChanges
}

// owners tells which replica last renewed the Lease of each node.
func (s shardedCluster) owners() map[string]*replica {
	owners := map[string]*replica{}
	for _, event := range slices.Backward(s.leaseEvents()) {
		if lease := event.Object.(*coordinationv1.Lease); lease.Namespace == corev1.NamespaceNodeLease && owners[lease.Name] == nil {
			owners[lease.Name] = s.renewer(lease)
		}
	}
	return owners
}

// awaitShares waits until the given replicas manage all nodes, and none is short of an even share by a tenth of them.
func (s shardedCluster) awaitShares(nodes int, replicas ...*replica) {
	s.Helper()
	var shares []int
	if !poll(func() bool {
		counts := map[*replica]int{}
		for owner := range maps.Values(s.owners()) {
			counts[owner]++
		}
		shares = nil
		total, even := 0, true
		for _, r := range replicas {
			shares, total = append(shares, counts[r]), total+counts[r]
			// The names of the Leases are random, and the shares vary by about 15 nodes with them.
			even = even && counts[r] > nodes/len(replicas)-nodes/10
		}
		return even && total == nodes
	}) {
		s.Fatalf("gave up waiting for even shares of %d nodes: %v", nodes, shares)
	}
	s.Logf("shares of %d nodes: %v", nodes, shares)
}

// checkHistory fails if a node was ever not Ready, or had two owners: its Lease may be renewed only
// by a replica that claims it, and only once the replica that renewed it before has lost its claim.
func (s shardedCluster) checkHistory() {
	s.Helper()
	slotOf := func(node string) int { return int(sha256.Sum256([]byte(node))[0]) }
	claims, owners := map[*replica]claim{}, map[int]*replica{}
	for _, event := range s.leaseEvents() {
		switch lease := event.Object.(*coordinationv1.Lease); {
		case lease.Labels[shardGroupLabel] != "":
			r, slots := s.claimOf(lease)
			if claims[r] = slots; event.Type == watch.Deleted {
				delete(claims, r)
			}
			maps.DeleteFunc(owners, func(slot int, owner *replica) bool { return !claims[owner].has(slot) })
		case lease.Namespace == corev1.NamespaceNodeLease:
			r, slot := s.renewer(lease), slotOf(lease.Name)
			if owner := owners[slot]; !claims[r].has(slot) || owner != nil && owner != r {
				s.Fatalf("%+v renewed the Lease of %s at version %s, whose owner is %+v", r, lease.Name, lease.ResourceVersion, owner)
			}
			owners[slot] = r
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.turnedNotReady) > 0 {
		s.Errorf("nodes turned NotReady: %v", s.turnedNotReady)
	}
}
