package runimage

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// pullFixture is a resolver and a loopback registry. Its timeouts do not pass unless a test shortens them.
type pullFixture struct {
	t        *testing.T
	resolver *Resolver
	server   *httptest.Server
	image    string
	// layerDigests has those that were pushed.
	layerDigests sync.Map
	// manifests and layers count the downloads. A configuration counts as a manifest.
	manifests, layers atomic.Int32
	// A test stops the registry's answers by holding these.
	manifestGate, layerGate sync.RWMutex
}

func newPullFixture(t *testing.T) *pullFixture {
	f := &pullFixture{t: t, resolver: resolverOf(t, "")}
	f.resolver.puller.firstCheckTimeout, f.resolver.puller.checkTimeout = time.Hour, time.Hour
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	f.server = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		count, gate := &f.manifests, &f.manifestGate
		if _, isLayer := f.layerDigests.Load(path.Base(request.URL.Path)); isLayer {
			count, gate = &f.layers, &f.layerGate
		}
		if request.Method == http.MethodGet && request.URL.Path != "/v2/" {
			count.Add(1)
			gate.RLock()
			defer gate.RUnlock()
		}
		handler.ServeHTTP(response, request)
	}))
	t.Cleanup(f.server.Close)
	t.Cleanup(f.awaitFetches)
	f.image = f.server.Listener.Addr().String() + "/manager:dev"
	return f
}

func (f *pullFixture) awaitFetches() {
	testutil.Eventually(f.t, "the end of the fetches", func() bool {
		f.resolver.puller.mu.Lock()
		defer f.resolver.puller.mu.Unlock()
		return len(f.resolver.puller.fetches) == 0
	})
}

func (f *pullFixture) push(version string) {
	f.t.Helper()
	image := imageWith(f.t, version)
	f.layerDigests.Store(testutil.Must(image.Manifest())(f.t).Layers[0].Digest.String(), true)
	testutil.NoError(f.t, remote.Write(testutil.Must(name.ParseReference(f.image))(f.t), image))
}

func (f *pullFixture) want(policy corev1.PullPolicy, version string) {
	f.t.Helper()
	image, err := f.resolver.Resolve(f.t.Context(), f.image, policy)
	if err != nil {
		f.t.Errorf("with %s: %v", policy, err)
	}
	wantVersion(f.t, image, version)
}

func TestAnImageIsPulledOnce(t *testing.T) {
	f := newPullFixture(t)
	f.push("1")
	var starts sync.WaitGroup
	for range 20 {
		starts.Go(func() { f.want(corev1.PullIfNotPresent, "1") })
	}
	starts.Wait()
	asked := f.manifests.Load()
	f.want(corev1.PullIfNotPresent, "1")
	if f.manifests.Load() != asked {
		t.Error("IfNotPresent asked the registry for a cached image")
	}
	f.want(corev1.PullAlways, "1")
	if got := f.layers.Load(); got != 1 {
		t.Errorf("the layer was downloaded %d times", got)
	}
}

func TestThePolicyDecidesAboutAMovedTag(t *testing.T) {
	f := newPullFixture(t)
	f.push("1")
	if _, err := f.resolver.Resolve(t.Context(), f.image, corev1.PullNever); !errors.Is(err, ErrNeverPull) || f.manifests.Load() > 0 {
		t.Errorf("Never gives %v, after %d requests", err, f.manifests.Load())
	}
	f.want(corev1.PullIfNotPresent, "1")
	f.push("2")
	f.want(corev1.PullIfNotPresent, "1")
	f.want(corev1.PullNever, "1")
	f.want(corev1.PullAlways, "2")

	// A new cluster does not trust what an earlier one has cached.
	f.push("3")
	clear(f.resolver.puller.checked)
	f.want(corev1.PullIfNotPresent, "3")

	f.server.Close()
	f.want(corev1.PullAlways, "3")
}

func TestASilentRegistryDoesNotHoldACachedImage(t *testing.T) {
	f := newPullFixture(t)
	f.push("1")
	f.want(corev1.PullAlways, "1")
	f.push("2")
	f.resolver.puller.checkTimeout = 0
	f.manifestGate.Lock()
	f.want(corev1.PullAlways, "1")

	// Once the tag is known to have moved, a start waits for the download.
	downloaded := f.layers.Load()
	f.layerGate.Lock()
	f.manifestGate.Unlock()
	testutil.Eventually(t, "the download", func() bool { return f.layers.Load() > downloaded })
	go f.layerGate.Unlock()
	f.want(corev1.PullAlways, "2")
}

func TestARebuildInAnEngineIsNoticed(t *testing.T) {
	dir := t.TempDir()
	engine := filepath.Join(dir, "engine")
	writeFile(t, engine, "#!/bin/sh\nif [ $1 = save ]; then cp \"$0.tar\" \"$3\"; else cat \"$0.id\"; fi\n")
	resolver := resolverOf(t, "localhost/manager:dev")
	resolver.puller.store.Engines, resolver.puller.checkTimeout = []string{engine}, time.Hour
	for _, version := range []string{"1", "2"} {
		built := imageWith(t, version)
		writeDocker(t, engine+".tar", built)
		writeFile(t, engine+".id", testutil.Must(built.ConfigName())(t).String())
		wantVersion(t, testutil.Must(resolver.Resolve(t.Context(), "any", corev1.PullNever))(t), version)
	}
}

func TestImagesThatAPodMayNotName(t *testing.T) {
	f := newPullFixture(t)
	f.push("1")
	for _, image := range []string{"UPPER", f.image + "#/bin/sh", "image://" + f.image} {
		if _, err := f.resolver.Resolve(t.Context(), image, corev1.PullAlways); !errors.Is(err, ErrInvalidName) {
			t.Errorf("%s gives %v", image, err)
		}
	}
	// The test's own registry stands for an address of the simulated network.
	f.resolver.options.Synthetic = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	_, err := f.resolver.Resolve(t.Context(), f.image, corev1.PullAlways)
	testutil.WantError(t, err, "simulated network")
	if f.manifests.Load() > 0 {
		t.Error("the registry was asked")
	}
}
