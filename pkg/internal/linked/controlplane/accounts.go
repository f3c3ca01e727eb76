package controlplane

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/token/jwt"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/base/inprocess"
)

// controllerAccounts lets each controller call the API server in process as its own
// ServiceAccount, with the user name, UID and groups that a token would give it.
type controllerAccounts struct {
	server *localAPIServer
	client corev1client.ServiceAccountInterface

	mu     sync.Mutex
	byName map[string]*accountTransport
}

func (a *controllerAccounts) transport(name string) *accountTransport {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byName[name] == nil {
		a.byName[name] = &accountTransport{accounts: a, name: name}
	}
	return a.byName[name]
}

// createAll creates the ServiceAccounts of the controllers that have made no request yet.
// Upstream creates them all before any controller starts, which would delay the cluster.
func (a *controllerAccounts) createAll(ctx context.Context) {
	a.mu.Lock()
	transports := slices.Collect(maps.Values(a.byName))
	a.mu.Unlock()
	for _, transport := range transports {
		if _, err := transport.resolve(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not create a controller's ServiceAccount")
		}
	}
}

// accountTransport finds or creates its ServiceAccount at the first request.
type accountTransport struct {
	accounts *controllerAccounts
	name     string

	resolving sync.Mutex
	resolved  atomic.Pointer[inprocess.Transport]
}

func (t *accountTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	transport := t.resolved.Load()
	if transport == nil {
		var err error
		if transport, err = t.resolve(request.Context()); err != nil {
			return nil, err
		}
	}
	return transport.RoundTrip(request)
}

func (t *accountTransport) resolve(ctx context.Context) (*inprocess.Transport, error) {
	t.resolving.Lock()
	defer t.resolving.Unlock()
	if transport := t.resolved.Load(); transport != nil {
		return transport, nil
	}
	account, err := t.accounts.client.Get(ctx, t.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		account, err = t.accounts.client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: t.name}}, metav1.CreateOptions{})
	}
	if err != nil {
		// Not wrapped: a controller would take this status for the answer to its own request.
		return nil, fmt.Errorf("get or create ServiceAccount %s/%s: %s", metav1.NamespaceSystem, t.name, err.Error())
	}
	identity := serviceaccount.ServiceAccountInfo{
		Name: account.Name, Namespace: account.Namespace, UID: string(account.UID), CredentialID: jwt.CredentialIDForJTI(uuid.NewString()),
	}
	t.resolved.Store(t.accounts.server.transport(identity.UserInfo()))
	return t.resolved.Load(), nil
}
