// Package shard lets replicas of the simulator share the nodes of a cluster.
//
// Nodes are hashed into slots. Each replica renews one Lease, which shows that it is alive and lists the
// slots that it claims. All replicas compute the same assignment of slots to the existing Leases. A
// replica works on a slot only after one consistent list has shown its own claim and no other, and drops a
// claim only after its work has ended. The others delete a Lease that stays unchanged for its duration; by
// then its holder has stopped writing, by its own clock. Clocks of different replicas are never compared.
package shard

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
)

const (
	// leaseDuration lets another replica take over a node well within the 40 seconds after which it would be NotReady.
	leaseDuration = 15 * time.Second
	// renewDeadline is how long after sending a renewal a replica may write. The rest of the Lease is for writes in flight.
	renewDeadline = 11 * time.Second
	renewPeriod   = 2 * time.Second
	// requestTimeout leaves time for another try within renewDeadline.
	requestTimeout = 4 * time.Second

	// GroupLabel is on the Lease of each replica, with the name of its group.
	GroupLabel = "kwokctl.dev/shard-group"
	// slotsAnnotation holds a replica's claims.
	slotsAnnotation = "kwokctl.dev/shard-slots"
)

// ErrLeaseLost says that a replica could not renew its Lease, so others may own its nodes.
var ErrLeaseLost = errors.New("the replica has lost its Lease")

// Settings name a group of replicas. The zero value means that there is none.
type Settings struct {
	// Group is the same for all replicas, and begins the names of their Leases.
	Group string
	// Namespace holds the Leases.
	Namespace string
	// Holder tells people which replica has a Lease. It need not be unique.
	Holder string
}

// Validate accepts the zero value.
func (s Settings) Validate() error {
	if s == (Settings{}) {
		return nil
	}
	var problems []error
	if invalid := validation.IsDNS1123Label(s.Group); len(invalid) > 0 {
		problems = append(problems, fmt.Errorf("shard group %q is not a valid name: %s", s.Group, invalid[0]))
	}
	if invalid := validation.IsDNS1123Label(s.Namespace); len(invalid) > 0 {
		problems = append(problems, fmt.Errorf("shard namespace %q is not a namespace's name: %s", s.Namespace, invalid[0]))
	}
	return errors.Join(problems...)
}

// Group is one replica's handle on its group. It can join and leave any number of times.
type Group struct {
	client   kubernetes.Interface
	settings Settings
	logger   *slog.Logger

	// writeUntil is nil while the replica is not a member.
	writeUntil atomic.Pointer[time.Time]
	// Only Serve and Leave use these. leases names this replica's Leases that may still exist.
	leases []string
	joined bool
}

// NewGroup sends no request. client must not be behind Fence.
func NewGroup(client kubernetes.Interface, settings Settings, logger *slog.Logger) *Group {
	return &Group{client: client, settings: settings, logger: logger}
}

// Fence wraps the controllers' transport so that they write only while the Lease is certainly
// valid. A timer is not enough: after the process was paused, workers may wake before it fires.
func (g *Group) Fence(next http.RoundTripper) http.RoundTripper { return fence{g, next} }

type fence struct {
	group *Group
	next  http.RoundTripper
}

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || f.group.timeLeft() > 0 {
		return f.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close() // Nothing was read from it.
	}
	return nil, ErrLeaseLost
}

// WrappedRoundTripper lets client-go reach the connections.
func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }

// timeLeft also checks the wall clock, because the monotonic one stops while a machine sleeps.
func (g *Group) timeLeft() time.Duration {
	until := g.writeUntil.Load()
	if until == nil {
		return 0
	}
	return min(time.Until(*until), time.Until(until.Round(0)))
}
