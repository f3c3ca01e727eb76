// Package shard lets replicas of the simulator share the nodes of a cluster.
//
// Each replica keeps one Lease, which shows that it is alive and lists the slots
// that it claims. All deal the slots in the same way among the Leases that exist.
// A replica works on a slot only after one consistent list has shown its own
// claim and no other, and drops a claim only after its work has ended. A Lease
// that stays unchanged for its duration is deleted by the others; its holder has
// by then stopped writing, by its own clock. No two clocks are ever compared.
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
	// leaseDuration leaves a node that is taken over well within the 40 seconds after which it would be NotReady.
	leaseDuration = 15 * time.Second
	// writeFor is how long after it sent a renewal a replica may write. The rest of the Lease is for writes under way.
	writeFor    = 11 * time.Second
	renewPeriod = 2 * time.Second
	// requestTimeout leaves time for another try within writeFor.
	requestTimeout = 4 * time.Second

	// GroupLabel is on the Lease of each replica, with the name of its group.
	GroupLabel = "kwokctl.dev/shard-group"
	// slotsAnnotation holds a replica's claims.
	slotsAnnotation = "kwokctl.dev/shard-slots"
)

// ErrLapsed says that a replica could not keep its Lease, so others may have its nodes.
var ErrLapsed = errors.New("the replica's Lease has lapsed")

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
	if faults := validation.IsDNS1123Label(s.Group); len(faults) > 0 {
		problems = append(problems, fmt.Errorf("shard group %q is not a valid name: %s", s.Group, faults[0]))
	}
	if faults := validation.IsDNS1123Label(s.Namespace); len(faults) > 0 {
		problems = append(problems, fmt.Errorf("shard namespace %q is not a namespace's name: %s", s.Namespace, faults[0]))
	}
	return errors.Join(problems...)
}

// Group is one replica's place among the others, over any number of terms.
type Group struct {
	client   kubernetes.Interface
	settings Settings
	logger   *slog.Logger

	// writeUntil is nil between terms.
	writeUntil atomic.Pointer[time.Time]
	// These belong to Serve and Leave. leases names those of our own that may exist.
	leases []string
	joined bool
}

// NewGroup sends no request. client must not be behind Fence.
func NewGroup(client kubernetes.Interface, settings Settings, logger *slog.Logger) *Group {
	return &Group{client: client, settings: settings, logger: logger}
}

// Fence wraps the transport of a replica's work so that it writes only while
// the Lease is sure to stand. After a pause, workers may wake before any timer.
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
	return nil, ErrLapsed
}

// WrappedRoundTripper lets client-go reach the connections.
func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }

// timeLeft goes by the wall clock too, as the monotonic one stands still while a machine sleeps.
func (g *Group) timeLeft() time.Duration {
	until := g.writeUntil.Load()
	if until == nil {
		return 0
	}
	return min(time.Until(*until), time.Until(until.Round(0)))
}
