package daemon

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/daemon/egress"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/webhook"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

// serviceRoute forwards, skips or refuses the calls to users' Services.
func (l *launcher) serviceRoute(life context.Context, stub *webhook.Stub) egress.Route {
	return forward.Router{
		Life:     life,
		Policy:   l.plan.Forward,
		Connect:  sync.OnceValues(l.typedClient),
		Unserved: webhook.Unserved{Connect: sync.OnceValues(l.dynamicClient), Stub: stub, Running: l.runningPods()}.Route,
	}.Route
}

// runningPods tells the Services that --run-image serves from those that nothing does.
func (l *launcher) runningPods() webhook.RunningPods {
	if len(l.plan.RunImages) == 0 {
		return webhook.RunningPods{}
	}
	return webhook.RunningPods{Connect: sync.OnceValues(l.typedClient), Runs: l.imageResolver().Matches}
}

func (l *launcher) typedClient() (kubernetes.Interface, error) {
	return newClient(l, kubernetes.NewForConfig)
}

func (l *launcher) dynamicClient() (dynamic.Interface, error) {
	return newClient(l, dynamic.NewForConfig)
}

// newStub returns nil unless unserved webhooks are skipped. It must precede the API server's
// start, as it adds the stub's CA to the system roots for this process and its children. An empty CA bundle
// then needs no patch, which would be too late for an object created right after its webhook.
func (l *launcher) newStub(life context.Context, logger *slog.Logger) (*webhook.Stub, error) {
	if !l.plan.SkipsWebhooks {
		return nil, nil
	}
	authority, err := pki.Dir(l.dir.StubPKI()).EnsureAuthority("stand-in-ca")
	if err != nil {
		return nil, err
	}
	// The variable replaces Go's own list.
	const variable, byDefault = "SSL_CERT_DIR", "/etc/ssl/certs:/etc/pki/tls/certs"
	err = os.Setenv(variable, cmp.Or(os.Getenv(variable), byDefault)+":"+l.dir.StubPKI())
	return &webhook.Stub{Context: life, Authority: authority, Record: &webhook.Record{Path: l.dir.SkippedWebhooks()}, Logger: logger}, err
}

func (l *launcher) keepTrusted(stub *webhook.Stub) error {
	if stub == nil {
		return nil
	}
	client, err := l.dynamicClient()
	if err != nil {
		return err
	}
	// On macOS, Go asks the keychain and reads no SSL_CERT_DIR.
	return stub.KeepTrusted(client, runtime.GOOS != "darwin", l.runningPods())
}
