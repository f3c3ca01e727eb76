package daemon

import (
	"context"
	"io"
	"log/slog"
	"net"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/runimage"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// Runner runs the containers that --run-image names.
type Runner interface {
	podruntime.Runtime
	podruntime.Containers
	// Connect comes before each start of the simulator.
	Connect(client kubernetes.Interface)
	// Route serves the API server's connections to those containers.
	Route(ctx context.Context, address string) (func(net.Conn), error)
	// Close kills them. The simulator must have stopped, or it would record their exits.
	Close()
}

// RunnerOptions describe the cluster to a Runner.
type RunnerOptions struct {
	Dir    workdir.Dir
	Plan   *plan.Plan
	Images *runimage.Resolver
	// Now is the cluster's time, in which a Runner reports starts, exits, logs and events, and is given deadlines.
	Now func() time.Time
	// Log is the daemon's log, which Logger also writes to.
	Log    io.Writer
	Logger *slog.Logger
}
