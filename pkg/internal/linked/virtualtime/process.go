// Package virtualtime adapts the embedded control plane to a virtual clock. Upstream's sockets, file
// watchers and package-level channels would stop that clock, so each is moved outside or left out.
package virtualtime

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
	_ "unsafe" // for go:linkname

	_ "go.etcd.io/etcd/client/v3" // declares etcdNeverDone
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/storage/cacher/consistency"
	clientfeatures "k8s.io/client-go/features"
	_ "k8s.io/kubernetes/pkg/serviceaccount" // declares tokenNow

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
)

//go:linkname etcdNeverDone go.etcd.io/etcd/client/v3.valCtxCh
var etcdNeverDone chan struct{}

//go:linkname tokenNow k8s.io/kubernetes/pkg/serviceaccount.now
var tokenNow func() time.Time

// Adapter connects the components to one clock.
type Adapter struct {
	clock *virtualclock.Clock
	route Route
	seed  int64
	// etcd is set once etcd serves.
	etcd atomic.Pointer[etcdListener]
}

// Route returns what serves a connection to an aggregated API without leaving the clock, or nil.
type Route = func(address string) func(net.Conn)

// New changes upstream's globals, so it must precede every component and client of this process.
func New(virtual *virtualclock.Clock, route Route, seed int64) (*Adapter, error) {
	// A nil channel is never ready either, and both sides of the clock may wait on it.
	wait.NeverStop, etcdNeverDone = nil, nil
	// Those who hold a token renew it by the real clock.
	tokenNow = virtualclock.RealNow
	// Upstream's rate limit compares the times of all callers, and would sleep for the clock's lead.
	utilruntime.ErrorHandlers = []utilruntime.ErrorHandler{
		utilruntime.ErrorHandlers[0],
		func(context.Context, error, string, ...any) { time.Sleep(time.Millisecond) },
	}
	queueMetrics, consistency.CheckPeriod = withoutWorkTimes{queueMetrics}, selfCheckPeriod
	clientfeatures.ReplaceFeatureGates(keepTransports{clientfeatures.FeatureGates()})
	// Scheduler extenders and token issuers are dialled with this.
	standard := http.DefaultTransport.(*http.Transport)
	standard.DialContext = virtual.RequestDialer(standard.DialContext)
	// Only in HTTP/1.1 does each write get a reply that the clock can wait for.
	return &Adapter{clock: virtual, route: route, seed: seed}, os.Setenv("DISABLE_HTTP2", "true")
}

// keepTransports keeps the garbage collector, which is outside, from cancelling a transport's context.
type keepTransports struct{ clientfeatures.Gates }

func (g keepTransports) Enabled(feature clientfeatures.Feature) bool {
	return feature != clientfeatures.ClientsAllowTLSCacheGC && g.Gates.Enabled(feature)
}
