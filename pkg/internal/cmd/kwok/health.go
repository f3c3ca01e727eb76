package kwok

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// maxStall is twice the time after which an API server ends a request.
const maxStall = 2 * time.Minute

// progress is what health and metrics read of a simulator.Simulator.
type progress interface {
	Status() simulator.Status
	Queues() map[string]workloop.Progress
}

// health holds the liveness and readiness checks. The API server library's healthz would answer 500 and withhold the reason.
type health struct {
	simulator progress
	client    kubernetes.Interface
}

// live fails only for what a restart can fix, so not while the API server is down.
func (h health) live(context.Context) error {
	queues := h.simulator.Queues()
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		if stalled := queues[name].Stalled; stalled > maxStall {
			return fmt.Errorf("the %s queue has work, and no worker has taken any for %s", name, stalled.Round(time.Second))
		}
	}
	return nil
}

// ready fails whenever the nodes are not being managed up to date.
func (h health) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/2)
	defer cancel()
	if err := h.client.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error(); err != nil {
		return fmt.Errorf("the API server does not answer: %w", err)
	}
	status, queues := h.simulator.Status(), h.simulator.Queues()
	if !status.Synced || !queues["pod"].Started {
		return errors.New("the first pass over the cluster is not done; the log says what it waits for")
	}
	managed := status.Nodes
	if status.Replica.Replicas > 0 {
		managed = status.Replica.Nodes
	}
	for _, name := range []string{"node", "lease"} {
		if managed > 0 && queues[name].Failing >= managed {
			return fmt.Errorf("every %s fails to be written; the log says why", name)
		}
	}
	return h.live(ctx)
}

func probeHandler(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok")
	}
}
