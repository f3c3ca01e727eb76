package kwok

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// requestTimeout bounds each request that the program makes for itself.
const requestTimeout = 5 * time.Second

// connection finds the cluster. It sends no request. inCluster gives a pod's own credentials.
func (p *program) connection(inCluster func() (*rest.Config, error)) (*rest.Config, error) {
	connection, err := p.findCluster(inCluster)
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; give --kubeconfig, set KUBECONFIG, or run kwok in a pod that has a service account")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	connection.UserAgent = fmt.Sprintf("kwok/%s (%s/%s)", version.Kwokctl(), runtime.GOOS, runtime.GOARCH)
	connection.QPS = -1
	connection.WarningHandlerWithContext = rest.NoWarnings{}
	return connection, nil
}

func (p *program) findCluster(inCluster func() (*rest.Config, error)) (*rest.Config, error) {
	// kwok's examples write --kubeconfig=~/.kube/config, which no shell expands.
	files, err := kubeconfig.Files(p.kubeconfig, p.kubeconfig != "", p.getenv)
	if err != nil {
		return nil, err
	}
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: files}
	if p.kubeconfig != "" && len(files) == 1 {
		rules.ExplicitPath = files[0]
	}
	// Never fall back from a missing named file to the default one, which may be for another cluster.
	found, err := rules.Load()
	isMissing := errors.Is(err, fs.ErrNotExist)
	// Do not send the pod's token to a server without TLS, such as a CI job's service.
	if (isMissing || err == nil && len(found.Clusters) == 0) && p.getenv("KUBERNETES_SERVICE_HOST") != "" && !strings.HasPrefix(p.master, "http://") {
		if isMissing {
			p.logger.Warn("The kubeconfig does not exist, so the pod's own credentials are used", "path", p.kubeconfig)
		}
		connection, err := inCluster()
		if err != nil {
			return nil, fmt.Errorf("there is none, and the pod has no credentials: %w; give --kubeconfig, or mount a service account's token", err)
		}
		connection.Host = cmp.Or(p.master, connection.Host)
		return connection, nil
	} else if err != nil {
		return nil, err
	}
	overrides := &clientcmd.ConfigOverrides{}
	overrides.ClusterInfo.Server = p.master
	return clientcmd.NewNonInteractiveClientConfig(*found, "", overrides, rules).ClientConfig()
}

// waitForCluster waits briefly for a cluster that is starting, or whose manifests are still
// being applied. It returns the version that the cluster's nodes are to report.
func (p *program) waitForCluster(ctx context.Context, client kubernetes.Interface, host string) (kubeletVersion string, problem error) {
	backoff := wait.Backoff{Duration: time.Second, Factor: 2, Steps: 5}
	err := wait.ExponentialBackoffWithContext(ctx, backoff, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if kubeletVersion, problem = inspect(ctx, client, p.settings.Kwok.FromAPI); problem != nil {
			p.logger.Warn("The cluster cannot be used yet", "err", problem)
		}
		return problem == nil, nil
	})
	if err != nil && problem != nil {
		return "", fmt.Errorf("cluster at %s: %w", host, problem)
	}
	return kubeletVersion, err
}

func inspect(ctx context.Context, client kubernetes.Interface, kinds []string) (kubeletVersion string, err error) {
	if _, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); apierrors.IsForbidden(err) {
		return "", fmt.Errorf("%w; give this user the rights in kustomize/rbac", err)
	} else if err != nil {
		return "", fmt.Errorf("list nodes: %w; check --kubeconfig and --master", err)
	}
	server := discovery.ToDiscoveryInterfaceWithContext(client.Discovery())
	if err := checkServed(ctx, server, kinds); err != nil {
		return "", err
	}
	info, err := server.ServerVersionWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("ask for its version: %w", err)
	}
	if reported := skew.ParseReported(info.GitVersion); reported != nil {
		return "v" + reported.String(), nil
	}
	return version.Kubernetes, nil
}

func checkServed(ctx context.Context, server discovery.DiscoveryInterfaceWithContext, kinds []string) error {
	if len(kinds) == 0 {
		return nil
	}
	served, err := server.ServerResourcesForGroupVersionWithContext(ctx, kwok.APIVersion)
	if apierrors.IsNotFound(err) {
		served = &metav1.APIResourceList{}
	} else if err != nil {
		return fmt.Errorf("look for the kinds of %s: %w", kwok.APIVersion, err)
	}
	for _, name := range kinds {
		kind, _ := kwokkind.Named(name)
		if !slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool { return resource.Name == kind.Plural }) {
			return fmt.Errorf("kind %s is not served; install the definitions in kustomize/crd, or take it out of --enable-crds (options.enableCRDs)", name)
		}
	}
	return nil
}
