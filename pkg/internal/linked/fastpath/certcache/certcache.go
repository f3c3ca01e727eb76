// Package certcache remembers the user of a client certificate for a moment, as the API server does for a token.
// Upstream verifies the certificate's signature again for each request.
package certcache

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	genericapiserver "k8s.io/apiserver/pkg/server"
)

const (
	// ttl is how long a certificate may still work after its authority is gone.
	ttl        = time.Second
	maxEntries = 256
)

type cached struct {
	upstream genericapiserver.AuthenticationInfo
	// users are by the certificate's hash.
	users *cache.LRUExpireCache
}

// Authenticator returns the one to give the server in place of upstream's.
func Authenticator(upstream genericapiserver.AuthenticationInfo) authenticator.Request {
	return cached{upstream, cache.NewLRUExpireCache(maxEntries)}
}

func (c cached) AuthenticateRequest(request *http.Request) (*authenticator.Response, bool, error) {
	if request.TLS == nil || len(request.TLS.PeerCertificates) != 1 || c.namesUser(request) {
		return c.upstream.Authenticator.AuthenticateRequest(request)
	}
	certificate := request.TLS.PeerCertificates[0]
	hash := sha256.Sum256(certificate.Raw)
	if known, found := c.users.Get(hash); found {
		return known.(*authenticator.Response), true, nil
	}
	response, ok, err := c.upstream.Authenticator.AuthenticateRequest(request)
	// After a certificate that it refuses, upstream goes on to the request's token.
	if ok && err == nil && slices.Contains(response.User.GetExtra()[user.CredentialIDKey], "X509SHA256="+hex.EncodeToString(hash[:])) {
		c.users.Add(hash, response, min(ttl, time.Until(certificate.NotAfter)))
	}
	return response, ok, err
}

// namesUser reports a request that may be a front proxy's, whose headers come before its certificate.
func (c cached) namesUser(request *http.Request) bool {
	proxy := c.upstream.RequestHeaderConfig
	return proxy != nil && slices.ContainsFunc(proxy.UsernameHeaders.Value(), func(name string) bool { return request.Header.Get(name) != "" })
}
