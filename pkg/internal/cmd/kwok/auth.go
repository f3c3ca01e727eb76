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
	// trustName is the ConfigMap in which the API server publishes the authorities that it trusts.
	trustName = "extension-apiserver-authentication"
	// trustLife keeps strangers from costing the API server a request each.
	trustLife = 10 * time.Second
)

// gate admits clients by their certificates. Any pod can reach the server, and an exec runs with this program's rights.
type gate struct {
	client kubernetes.Interface
	// clientCAs is nil if the cluster's own authorities are trusted.
	clientCAs *x509.CertPool

	mu      sync.Mutex
	trust   map[string]string
	expires time.Time
}

func newGate(client kubernetes.Interface, clientCAFile string) (*gate, error) {
	g := &gate{client: client}
	if clientCAFile != "" {
		var err error
		if g.clientCAs, err = cert.NewPool(clientCAFile); err != nil {
			return nil, fmt.Errorf("flag --client-ca-file: %w", err)
		}
	}
	return g, nil
}

// asKubelet admits those whom the cluster allows nodes/proxy, as a kubelet does.
func (g *gate) asKubelet(next http.Handler) http.Handler {
	return guard(next, func(ctx context.Context, r *http.Request) (int, error) {
		authorities := g.clientCAs
		if authorities == nil {
			var err error
			if authorities, _, err = g.published(ctx, "client-ca-file"); err != nil {
				return http.StatusInternalServerError, fmt.Errorf("%w; give kwok the rights in kustomize/rbac, or --client-ca-file", err)
			}
		}
		subject, err := verify(r, authorities)
		if err != nil {
			return http.StatusUnauthorized, fmt.Errorf("%w; kwok's --client-ca-file names its clients' authority", err)
		}
		// A WebSocket begins with GET, so the method does not tell what only reads.
		verb := "create"
		if strings.HasPrefix(r.URL.Path, "/containerLogs/") || strings.HasPrefix(r.URL.Path, "/debug/") {
			verb = "get"
		}
		review, err := g.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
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

// forAggregator admits only the API server's proxy, which has checked its own client's rights.
func (g *gate) forAggregator(next http.Handler) http.Handler {
	return guard(next, func(ctx context.Context, r *http.Request) (int, error) {
		authorities, trust, err := g.published(ctx, "requestheader-client-ca-file")
		if err != nil {
			return http.StatusInternalServerError, err
		}
		subject, err := verify(r, authorities)
		if err != nil {
			return http.StatusUnauthorized, err
		}
		var names []string
		if text := trust["requestheader-allowed-names"]; text != "" {
			if err := json.Unmarshal([]byte(text), &names); err != nil {
				return http.StatusInternalServerError, fmt.Errorf("read the allowed names in ConfigMap %s: %w", trustName, err)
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

func verify(r *http.Request, authorities *x509.CertPool) (pkix.Name, error) {
	chain := r.TLS.PeerCertificates
	options := x509.VerifyOptions{Roots: authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return pkix.Name{}, fmt.Errorf("the client's certificate is not trusted: %w", err)
	}
	return chain[0].Subject, nil
}

// published returns the authorities under a key of the ConfigMap, and all that the ConfigMap holds.
func (g *gate) published(ctx context.Context, key string) (*x509.CertPool, map[string]string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Now().After(g.expires) {
		trust, err := g.client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, trustName, metav1.GetOptions{})
		if err != nil {
			return nil, nil, fmt.Errorf("read the cluster's authorities: %w", err)
		}
		g.trust, g.expires = trust.Data, time.Now().Add(trustLife)
	}
	authorities, err := cert.NewPoolFromBytes([]byte(g.trust[key]))
	if err != nil {
		return nil, nil, fmt.Errorf("read %s in ConfigMap %s: %w", key, trustName, err)
	}
	return authorities, g.trust, nil
}
