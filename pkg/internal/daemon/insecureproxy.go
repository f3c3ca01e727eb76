package daemon

import (
	"context"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kwokctl/kwokctl/pkg/internal/daemon/insecureproxy"
)

// startInsecureProxy serves the API with the administrator's rights. It keeps no globals, so it starts any number of times.
func (l *launcher) startInsecureProxy(ctx context.Context, slot *slot) (instance, error) {
	server, err := clientcmd.BuildConfigFromFlags("", l.dir.Kubeconfig())
	if err != nil {
		return nil, err
	}
	return l.startEmbedded(ctx, slot.Name, func(ctx context.Context, started func(health)) error {
		return insecureproxy.Serve(ctx, l.plan.Insecure, server, slot.log, func() { started(func(context.Context) error { return nil }) })
	})
}
