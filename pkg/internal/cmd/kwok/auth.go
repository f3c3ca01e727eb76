package kwok

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"
)

const (
	// caConfigMap is the ConfigMap in which the API server publishes its client CAs.
	caConfigMap = "extension-apiserver-authentication"
	// caCacheTTL is how long those are cached, so that unauthenticated requests do not each reach the API server.
	caCacheTTL = 10 * time.Second
)

// auth authenticates clients by certificate, and authorizes them. Any pod can reach the server, and an exec runs with this program's privileges.
// The API server library's delegating authenticator and authorizer would cache decisions, and drop the errors that tell the user what to fix.
type auth struct {
	client kubernetes.Interface
	// clientCAs is nil if the cluster's own client CAs are trusted.
	clientCAs *x509.CertPool

	mu      sync.Mutex
	trust   map[string]string
	expires time.Time
}

func newAuth(client kubernetes.Interface, clientCAFile string) (*auth, error) {
	a := &auth{client: client}
	if clientCAFile != "" {
		var err error
		if a.clientCAs, err = cert.NewPool(clientCAFile); err != nil {
			return nil, fmt.Errorf("flag --client-ca-file: %w", err)
		}
	}
	return a, nil
}

// asKubelet admits users who are authorized for nodes/proxy, as a kubelet does.
func (a *auth) asKubelet(next http.Handler) http.Handler {
	return guard(next, func(ctx context.Context, r *http.Request) (int, error) {
		pool := a.clientCAs
		if pool == nil {
			var err error
			if pool, _, err = a.published(ctx, "client-ca-file"); err != nil {
				return http.StatusInternalServerError, fmt.Errorf("%w; give kwok the rights in kustomize/rbac, or --client-ca-file", err)
			}
		}
		subject, err := verify(r, pool)
		if err != nil {
			return http.StatusUnauthorized, fmt.Errorf("%w; kwok's --client-ca-file names its clients' authority", err)
		}
		// A WebSocket begins with GET, so the method does not show whether a request only reads.
		verb := "create"
		if strings.HasPrefix(r.URL.Path, "/containerLogs/") || strings.HasPrefix(r.URL.Path, "/debug/") {
			verb = "get"
		}
		review, err := a.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User: subject.CommonName, Groups: slices.Concat(subject.Organization, []string{"system:authenticated"}),
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Version: "v1", Resource: "nodes", Subresource: "proxy"},
			},
		}, metav1.CreateOptions{})
		if err != nil {
			return http.StatusInternalServerError, fmt.Errorf("ask what the client may do: %w; kwok needs the rights in kustomize/rbac", err)
		}
		if !review.Status.Allowed {
			return http.StatusForbidden, fmt.Errorf("user %q may not %s nodes/proxy; bind it to the ClusterRole system:kubelet-api-admin", subject.CommonName, verb)
		}
		return http.StatusOK, nil
	})
}

// forAggregator admits only the API server's front proxy, which has already authorized its client.
func (a *auth) forAggregator(next http.Handler) http.Handler {
	return guard(next, func(ctx context.Context, r *http.Request) (int, error) {
		pool, trust, err := a.published(ctx, "requestheader-client-ca-file")
		if err != nil {
			return http.StatusInternalServerError, err
		}
		subject, err := verify(r, pool)
		if err != nil {
			return http.StatusUnauthorized, err
		}
		var names []string
		if text := trust["requestheader-allowed-names"]; text != "" {
			if err := json.Unmarshal([]byte(text), &names); err != nil {
				return http.StatusInternalServerError, fmt.Errorf("read the allowed names in ConfigMap %s: %w", caConfigMap, err)
			}
		}
		if len(names) > 0 && !slices.Contains(names, subject.CommonName) {
			return http.StatusForbidden, fmt.Errorf("%q is not the API server's proxy; call the API server", subject.CommonName)
		}
		return http.StatusOK, nil
	})
}

func guard(next http.Handler, admit func(context.Context, *http.Request) (int, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		code, err := http.StatusUnauthorized, errors.New("this path needs HTTPS and a client certificate; go through the API server")
		if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			code, err = admit(ctx, r)
			cancel()
		}
		if err != nil {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.WriteHeader(code)
			_, _ = io.WriteString(w, err.Error())
			return
		}
		next.ServeHTTP(w, r)
	}
}

func verify(r *http.Request, pool *x509.CertPool) (pkix.Name, error) {
	chain := r.TLS.PeerCertificates
	options := x509.VerifyOptions{Roots: pool, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return pkix.Name{}, fmt.Errorf("the client's certificate is not trusted: %w", err)
	}
	return chain[0].Subject, nil
}

// published returns the CAs under a key of the ConfigMap, and all of its data.
func (a *auth) published(ctx context.Context, key string) (*x509.CertPool, map[string]string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Now().After(a.expires) {
		trust, err := a.client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, caConfigMap, metav1.GetOptions{})
		if err != nil {
			return nil, nil, fmt.Errorf("read the cluster's authorities: %w", err)
		}
		a.trust, a.expires = trust.Data, time.Now().Add(caCacheTTL)
	}
	pool, err := cert.NewPoolFromBytes([]byte(a.trust[key]))
	if err != nil {
		return nil, nil, fmt.Errorf("read %s in ConfigMap %s: %w", key, caConfigMap, err)
	}
	return pool, a.trust, nil
}
