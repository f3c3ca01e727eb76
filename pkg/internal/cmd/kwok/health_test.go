package kwok

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

type fixedProgress struct {
	status simulator.Status
	node   workloop.Progress
}

func (f fixedProgress) Status() simulator.Status { return f.status }

func (f fixedProgress) Queues() map[string]workloop.Progress {
	return map[string]workloop.Progress{"node": f.node, "pod": {Started: true}}
}

func TestHealth(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	synced := simulator.Status{Synced: true, Nodes: 2}
	for name, test := range map[string]struct {
		progress    fixedProgress
		live, ready string
	}{
		"starting":         {fixedProgress{}, "<nil>", "the first pass"},
		"no nodes":         {fixedProgress{status: simulator.Status{Synced: true}}, "<nil>", "<nil>"},
		"busy":             {fixedProgress{synced, workloop.Progress{Lag: time.Hour, Failing: 1}}, "<nil>", "<nil>"},
		"every write lost": {fixedProgress{synced, workloop.Progress{Failing: 2}}, "<nil>", "every node fails"},
		"stuck":            {fixedProgress{synced, workloop.Progress{Stalled: time.Hour}}, "the node queue", "the node queue"},
	} {
		t.Run(name, func(t *testing.T) {
			h := health{test.progress, kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL})}
			live, ready := fmt.Sprint(h.live(t.Context())), fmt.Sprint(h.ready(t.Context()))
			if !strings.HasPrefix(live, test.live) || !strings.HasPrefix(ready, test.ready) {
				t.Errorf("live: %s; ready: %s", live, ready)
			}
		})
	}
}
