package handle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// Target is any running cluster, reached through a rest.Config.
type Target struct {
	*step.Runner
	Connection *rest.Config
	Client     kubernetes.Interface
	// Cluster is nil unless the target is a cluster of this work directory.
	Cluster *Cluster
}

// Target connects to the cluster as its administrator.
func (c *Cluster) Target() (*Target, error) {
	connection, err := c.Connection()
	if err != nil {
		return nil, err
	}
	return c.Manager.newTarget(connection, c)
}

// TargetOf connects to the cluster of a kubeconfig context, by default the current one.
func (m *Manager) TargetOf(kubeconfigs []string, contextName string) (*Target, error) {
	file, err := kubeconfig.Read(kubeconfigs)
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	if contextName != "" {
		file.CurrentContext = contextName
	}
	if len(file.Contexts) == 0 {
		return nil, fmt.Errorf("kubeconfig %s has no contexts: give another --kubeconfig", strings.Join(kubeconfigs, ", "))
	}
	if file.Contexts[file.CurrentContext] == nil {
		problem := fmt.Sprintf("has no context %q", file.CurrentContext)
		if file.CurrentContext == "" {
			problem = "has no current context"
		}
		return nil, fmt.Errorf("kubeconfig %s %s: give another --kubeconfig, or --context with one of %q",
			strings.Join(kubeconfigs, ", "), problem, slices.Sorted(maps.Keys(file.Contexts)))
	}
	connection, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	connection.QPS = -1
	// For one of our clusters, the daemon and the directory tell more than the API does.
	dirs, _ := m.WorkDir.Clusters()
	for _, dir := range dirs {
		if c, err := m.Load(dir); err == nil && c.DaemonRunning() && plan.ServerURL(c.Config.Options) == connection.Host {
			return m.newTarget(connection, c)
		}
	}
	return m.newTarget(connection, nil)
}

func (m *Manager) newTarget(connection *rest.Config, ours *Cluster) (*Target, error) {
	// client-go would log the server's warnings without escaping them.
	connection.WarningHandler, connection.UserAgent = rest.NoWarnings{}, userAgent()
	typed := rest.CopyConfig(connection)
	typed.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(typed)
	if err != nil {
		return nil, err
	}
	return &Target{Runner: m.Runner, Connection: connection, Client: client, Cluster: ours}, nil
}

// Explain makes a client error safe to print, and names the stopped component that caused it, if that is
// known.
func (t *Target) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if t.Cluster != nil {
		// ExplainRefusal returns the same error if it finds no cause.
		if known := t.Cluster.ExplainRefusal(ctx, err); !errors.Is(known, err) {
			return known
		}
	}
	return errors.New(ui.Printable(err.Error()))
}
