package controlplane

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"

	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/kwokctl/kwokctl/pkg/internal/base/inprocess"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
)

// localAPIServer is the API server that runs in this process.
type localAPIServer struct {
	handler http.Handler
	// namespaces is the cache from which admission learns that one is being deleted.
	namespaces corelisters.NamespaceLister
}

// identityKey carries an in-process client's user in a request's context,
// where no request from the network can put one.
type identityKey struct{}

// connect returns a configuration that passes through the server's
// handler chain as the given user. Of remote it keeps all but the connection.
func (s *localAPIServer) connect(remote *rest.Config, identity user.Info) *rest.Config {
	return withTransport(remote, s.transport(identity))
}

func (s *localAPIServer) transport(identity user.Info) *inprocess.Transport {
	authenticated := &user.DefaultInfo{Name: identity.GetName(), UID: identity.GetUID(), Groups: identity.GetGroups(), Extra: identity.GetExtra()}
	if !slices.Contains(authenticated.Groups, user.AllAuthenticated) {
		authenticated.Groups = slices.Concat(authenticated.Groups, []string{user.AllAuthenticated})
	}
	return &inprocess.Transport{Handler: s.handler, BaseContext: context.WithValue(context.Background(), identityKey{}, authenticated)}
}

func withTransport(remote *rest.Config, transport http.RoundTripper) *rest.Config {
	local := rest.AnonymousClientConfig(remote)
	local.TLSClientConfig = rest.TLSClientConfig{}
	local.DisableCompression = true
	if local.ContentType == "" {
		local.ContentType = apiruntime.ContentTypeProtobuf
	}
	local.Transport = transport
	return local
}

// localAuthenticator knows in-process clients, and leaves the rest to upstream.
type localAuthenticator struct {
	network authenticator.Request
}

func (a localAuthenticator) AuthenticateRequest(request *http.Request) (*authenticator.Response, bool, error) {
	inprocess.GrowStack() // Upstream has just started a goroutine, unless this is an in-process write.
	if identity, ok := request.Context().Value(identityKey{}).(*user.DefaultInfo); ok {
		return &authenticator.Response{User: identity}, true, nil
	}
	return a.network.AuthenticateRequest(request)
}

// certificateIdentity is the user that the API server would read from the
// client certificate, so a component is the same user embedded and as a child.
func certificateIdentity(remote *rest.Config) (user.Info, error) {
	certificates, err := cert.CertsFromFile(remote.CertFile)
	if err != nil {
		return nil, err
	}
	response, named, err := x509.CommonNameUserConversion.User(certificates)
	if err != nil {
		return nil, err
	}
	if !named {
		return nil, fmt.Errorf("%s has no common name", remote.CertFile)
	}
	return response.User, nil
}

// userAgent is what the component would send as a program of its own. Managed
// fields and audit logs name a writer by it.
func userAgent(component string) string {
	return fmt.Sprintf("%s/%s (%s/%s) kubernetes/unknown", component, version.Kubernetes, runtime.GOOS, runtime.GOARCH)
}
