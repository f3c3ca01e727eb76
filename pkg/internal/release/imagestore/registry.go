package imagestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

var errUnreachable = errors.New("cannot be reached")

func platform() v1.Platform { return v1.Platform{OS: "linux", Architecture: runtime.GOARCH} }

// resolve reads the manifest of this machine's platform. Layers are downloaded when they are read.
func (s Store) resolve(ctx context.Context, reference Reference) (v1.Image, v1.Hash, error) {
	image, err := remote.Image(reference.parsed,
		remote.WithContext(ctx),
		remote.WithPlatform(platform()),
		remote.WithAuthFromKeychain(authn.NewMultiKeychain(authn.DefaultKeychain, podmanKeychain{})),
		remote.WithTransport(guardedTransport{cmp.Or(s.Transport, remote.DefaultTransport), cmp.Or(s.stallTimeout, download.StallTimeout)}))
	if err != nil {
		return nil, v1.Hash{}, explain(reference.parsed.Context().RegistryStr(), err)
	}
	id, err := image.ConfigName()
	return image, id, err
}

func explain(registry string, err error) error {
	refusal, answered := errors.AsType[*transport.Error](err)
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	case answered && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return fmt.Errorf("%s denies access to it; check the name, or log in with `docker login %[1]s` or `podman login %[1]s`", registry)
	case answered && refusal.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s does not have it; check the name and the tag, or build or push it", registry)
	case unreachable || (answered && (refusal.StatusCode >= http.StatusInternalServerError || refusal.StatusCode == http.StatusTooManyRequests)):
		return fmt.Errorf("%s %w: %w; check the name and the network, or load the image into docker or podman", registry, errUnreachable, err)
	case strings.Contains(err.Error(), "no child with platform"): // The library gives this error no type.
		return fmt.Errorf("%s has no build of it for this machine; build it with --platform linux/%s", registry, runtime.GOARCH)
	}
	return fmt.Errorf("%s: %w", registry, err)
}

// guardedTransport times out when a server sends nothing, and allows plain HTTP only on loopback. The library
// would fall back to that for any private address, and so expose credentials and the program.
type guardedTransport struct {
	next  http.RoundTripper
	stall time.Duration
}

func (g guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if request.URL.Scheme != "https" && host != "localhost" && !strings.HasSuffix(host, ".localhost") && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("plain HTTP is used only on loopback")
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{stall: g.stall, cancel: cancel}
	body.timer = time.AfterFunc(g.stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", g.stall)) })
	response, err := g.next.RoundTrip(request.WithContext(ctx))
	body.timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	body.ReadCloser, response.Body = response.Body, body
	return response, nil
}

// watchedBody cancels its request when one read takes too long, and marks a failed read as transient.
type watchedBody struct {
	io.ReadCloser
	stall  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	defer b.timer.Stop()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = download.Transient(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
