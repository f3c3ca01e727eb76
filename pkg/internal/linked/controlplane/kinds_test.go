package controlplane

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
)

// oneKind is a discovery client that shows one resource, or none if that is empty.
type oneKind struct {
	discovery.DiscoveryInterface
	name  atomic.Pointer[string]
	looks atomic.Int32
}

func (k *oneKind) ServerPreferredResources() ([]*metav1.APIResourceList, error) {
	k.looks.Add(1)
	if name := *k.name.Load(); name != "" {
		return []*metav1.APIResourceList{{GroupVersion: "example.test/v1", APIResources: []metav1.APIResource{{Name: name}}}}, nil
	}
	return nil, context.DeadlineExceeded
}

func TestRestartOnChange(t *testing.T) {
	for _, test := range []struct {
		name, shown string
		// lag is how long after the definition discovery shows it.
		lag    time.Duration
		starts int32
	}{
		{name: "a new kind", shown: "gadgets", starts: 2},
		{name: "discovery trails", shown: "gadgets", lag: time.Second, starts: 2},
		{name: "the same kinds", shown: "widgets", starts: 1},
		{name: "discovery fails", starts: 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &oneKind{}
				server.name.Store(new("widgets"))
				watcher := kindWatcher{discovery: server, defined: make(chan struct{})}
				var starts, running atomic.Int32
				go watcher.restartOnChange(t.Context(), func(ctx context.Context) {
					if starts.Add(1); running.Add(1) > 1 {
						t.Error("two loops run at once")
					}
					<-ctx.Done()
					running.Add(-1)
				})

				watcher.defined <- struct{}{}
				time.Sleep(test.lag)
				server.name.Store(&test.shown)
				time.Sleep(time.Second)
				if got := starts.Load(); got != test.starts {
					t.Errorf("the loop started %d times, want %d", got, test.starts)
				}

				time.Sleep(time.Minute)
				server.looks.Store(0)
				time.Sleep(time.Hour)
				if looks := server.looks.Load(); looks > 0 {
					t.Errorf("discovery was asked %d times while nothing changed", looks)
				}
			})
		})
	}
}
