package imagestore

import (
	"archive/tar"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"
)

func marked(t *testing.T, mark string) v1.Image {
	t.Helper()
	return build(t, v1.Config{}, []entry{file("mark", mark)})
}

func TestLayers(t *testing.T) {
	outside := t.TempDir()
	testutil.NoError(t, os.WriteFile(filepath.Join(outside, "host"), []byte("host"), 0o644))
	image := unpacked(t, v1.Config{},
		[]entry{
			file("./usr/bin/replaced", "old"), {"usr/bin/hardlink", "usr/bin/replaced", tar.TypeLink}, symlink("bin", "/usr/bin"),
			file("gone", "old"), file("tree/gone", "old"), file("opaque/gone", "old"), file("opaque/sub/gone", "old"), file("was/directory", "old"),
			symlink("out", outside), symlink("circle", "circle"), {"dev/null", "", tar.TypeChar},
		},
		[]entry{
			file("/usr/bin/replaced", "new"), file("bin/added", "new"), file(".wh.gone", ""), file(".wh.tree", ""),
			file("opaque/sub/early", "new"), file("opaque/.wh..wh..opq", ""), file("opaque/late", "new"), file("was", "new"),
			file("out/written", "new"), file("out/.wh.host", ""), file("../climbed", "new"), symlink("up", "../../../usr"),
		})
	for name, want := range map[string]string{
		"/bin/replaced": "new", "/bin/hardlink": "old", "/usr/bin/added": "new", "/gone": "", "/tree/gone": "", "/was": "new",
		"/opaque/gone": "", "/opaque/sub/gone": "", "/opaque/sub/early": "new", "/opaque/late": "new",
		"/out/written": "new", "/out/host": "", "/climbed": "new", "/up/bin/added": "new",
	} {
		if got := read(image, name); got != want {
			t.Errorf("%s: want %q, got %q", name, want, got)
		}
	}
	if left, _ := os.ReadDir(outside); len(left) != 1 || left[0].Name() != "host" {
		t.Errorf("the host's directory holds %v", left)
	}
}

func TestMovedTag(t *testing.T) {
	f := newFixture(t)
	if _, cached := f.Lookup(f.reference); cached {
		t.Fatal("an empty cache has the image")
	}
	f.push(marked(t, "one"))
	first := f.get()
	f.push(marked(t, "two"))
	if second := f.get(); read(first, "/mark") != "one" || read(second, "/mark") != "two" {
		t.Fatalf("got %q and %q", read(first, "/mark"), read(second, "/mark"))
	}

	f.intercept = http.NotFoundHandler()
	_, err := f.try()
	testutil.WantError(t, err, "does not have it")

	f.server.Close()
	if got := read(f.get(), "/mark"); got != "two" || len(f.warnings) != 1 || !strings.Contains(f.warnings[0], "its tag may have moved") {
		t.Errorf("with no registry, got %q and the warnings %q", got, f.warnings)
	}
	_, err = f.Fetch(t.Context(), f.reference, true)
	testutil.WantError(t, err, "cannot be reached")
}

func TestCachedDigestNeedsNoRegistry(t *testing.T) {
	f, image := newFixture(t), marked(t, "one")
	f.push(image)
	digest, err := image.Digest()
	testutil.NoError(t, err)
	f.name(f.reference.Image + "@" + digest.String())
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := f.try()
			return err
		})
	}
	testutil.NoError(t, group.Wait())
	f.server.Close()
	if got := read(f.get(), "/mark"); got != "one" || len(f.warnings) > 0 {
		t.Errorf("got %q and the warnings %q", got, f.warnings)
	}
}

func TestPlatforms(t *testing.T) {
	of := func(architecture string) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: marked(t, architecture), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}}
	}
	f := newFixture(t)
	testutil.NoError(t, remote.WriteIndex(f.reference.parsed, mutate.AppendManifests(empty.Index, of("mips"))))
	f.refuses("build it with --platform linux/" + runtime.GOARCH)

	foreign, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "mips"})
	testutil.NoError(t, err)
	f.push(foreign)
	f.refuses(`it is for "linux/mips"`)

	testutil.NoError(t, remote.WriteIndex(f.reference.parsed, mutate.AppendManifests(empty.Index, of("mips"), of(runtime.GOARCH))))
	if got := read(f.get(), "/mark"); got != runtime.GOARCH {
		t.Errorf("got the image of %q", got)
	}
}

func TestCredentials(t *testing.T) {
	f, home := newFixture(t), t.TempDir()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, home)
	}
	t.Setenv("REGISTRY_AUTH_FILE", filepath.Join(home, "podman.json"))
	f.push(marked(t, "private"))
	f.intercept = http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "me" || password != "word" {
			response.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			response.WriteHeader(http.StatusUnauthorized)
			return
		}
		f.registry.ServeHTTP(response, request)
	})
	f.refuses("log in with `docker login 127.0.0.1:")
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, f.server.Listener.Addr(), base64.StdEncoding.EncodeToString([]byte("me:word")))
	testutil.NoError(t, os.WriteFile(filepath.Join(home, "config.json"), []byte(login), 0o600))
	if got := read(f.get(), "/mark"); got != "private" {
		t.Errorf("got %q", got)
	}

	// podman's login counts although Docker has a configuration file.
	testutil.NoError(t, os.Rename(filepath.Join(home, "config.json"), filepath.Join(home, "podman.json")))
	testutil.NoError(t, os.WriteFile(filepath.Join(home, "config.json"), []byte("{}"), 0o600))
	if got := read(f.get(), "/mark"); got != "private" || len(f.warnings) > 0 {
		t.Errorf("got %q and the warnings %q", got, f.warnings)
	}
}

func TestInvalidImagesLeaveNothing(t *testing.T) {
	// atLayer answers for the image's only layer.
	atLayer := func(f *fixture, image v1.Image, handle http.HandlerFunc) {
		manifest, err := image.Manifest()
		testutil.NoError(f.t, err)
		routes := http.NewServeMux()
		routes.Handle("/", f.registry)
		routes.Handle("GET /v2/mine/blobs/"+manifest.Layers[0].Digest.String(), handle)
		f.intercept = routes
	}
	for want, corrupt := range map[string]func(*fixture, v1.Image){
		"past the limit":       func(f *fixture, _ v1.Image) { f.maxSize = 1000 },
		"is no valid whiteout": func(f *fixture, _ v1.Image) { f.push(build(f.t, v1.Config{}, []entry{file(".wh...", "")})) },
		"not a tar archive": func(f *fixture, _ v1.Image) {
			image, err := mutate.AppendLayers(build(f.t, v1.Config{}), static.NewLayer([]byte(strings.Repeat("text", 256)), types.DockerUncompressedLayer))
			testutil.NoError(f.t, err)
			f.push(image)
		},
		"layer 1 of 1": func(f *fixture, image v1.Image) {
			atLayer(f, image, func(response http.ResponseWriter, _ *http.Request) { _, _ = response.Write(make([]byte, 2048)) })
		},
		"the server sent nothing": func(f *fixture, image v1.Image) {
			f.stallTimeout = 500 * time.Millisecond
			atLayer(f, image, func(response http.ResponseWriter, request *http.Request) {
				_ = http.NewResponseController(response).Flush()
				<-request.Context().Done()
			})
		},
		"its name has no registry": func(f *fixture, _ v1.Image) { f.name("localhost/mine:dev") },
	} {
		t.Run(want, func(t *testing.T) {
			f, image := newFixture(t), marked(t, "one")
			f.push(image)
			corrupt(f, image)
			f.refuses(want)
		})
	}
}

func TestFailedPullsAreRetried(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"429": func(response http.ResponseWriter, _ *http.Request) { response.WriteHeader(http.StatusTooManyRequests) },
		"503": func(response http.ResponseWriter, _ *http.Request) {
			response.WriteHeader(http.StatusServiceUnavailable)
		},
		"cut": func(response http.ResponseWriter, _ *http.Request) {
			_, _ = response.Write([]byte{0})
			_ = http.NewResponseController(response).Flush()
			panic(http.ErrAbortHandler)
		},
	} {
		image := marked(t, "whole")
		manifest, err := image.Manifest()
		testutil.NoError(t, err)
		for part, ending := range map[string]string{"manifest": "/dev", "configuration": manifest.Config.Digest.Hex, "layer": manifest.Layers[0].Digest.Hex} {
			f := newFixture(t)
			f.push(image)
			t.Run(name+" at the "+part, func(t *testing.T) {
				t.Parallel()
				var failed atomic.Bool
				f.intercept = http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
					if strings.HasSuffix(request.URL.Path, ending) && !failed.Swap(true) {
						fail(response, request)
						return
					}
					f.registry.ServeHTTP(response, request)
				})
				got, err := f.try()
				if err != nil || read(got, "/mark") != "whole" || !failed.Load() {
					t.Errorf("got %v; the registry failed: %t", err, failed.Load())
				}
			})
		}
	}
}

// The script is a stub of nerdctl, whose save does not take the ID that its inspect prints.
func TestNerdctlIsAskedByName(t *testing.T) {
	f, dir, image := newFixture(t), t.TempDir(), marked(t, "local")
	id, err := image.ConfigName()
	testutil.NoError(t, err)
	archive := filepath.Join(dir, "image.tar")
	script := fmt.Sprintf("#!/bin/sh\n[ $1 = image ] && exec echo %s\n[ $4 = mine:dev ] && cp '%s' \"$3\"\n", id, archive)
	testutil.NoError(t, os.WriteFile(filepath.Join(dir, "nerdctl"), []byte(script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	f.Engines = []string{"nerdctl"}
	f.name("mine:dev")

	testutil.NoError(t, tarball.WriteToFile(archive, f.reference.parsed, marked(t, "rebuilt")))
	f.refuses("its tag moved")
	testutil.NoError(t, tarball.WriteToFile(archive, f.reference.parsed, image))
	if got := read(f.get(), "/mark"); got != "local" {
		t.Errorf("got %q", got)
	}
}

func TestEnginesThatLackTheImage(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	f.push(marked(t, "remote"))
	for name, stderr := range map[string]string{"empty": "No such image: mine", "broken": "permission denied"} {
		testutil.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho '"+stderr+"' >&2\nexit 1\n"), 0o755))
	}
	t.Setenv("PATH", dir)
	f.Engines = []string{"absent", "empty", "broken"}
	if got := read(f.get(), "/mark"); got != "remote" || len(f.warnings) != 1 || !strings.HasSuffix(f.warnings[0], "permission denied") {
		t.Errorf("got %q and the warnings %q", got, f.warnings)
	}
}

func TestBadReferences(t *testing.T) {
	for text, want := range map[string]string{
		"Mine": "in lower case", "./image.tar": "want an image", "--help": "want an image", "mine#": "after the #", "mine@sha256:12": "want an image",
		"https://example.test/mine": "no scheme", "me:secret@example.test/mine": "no scheme or credentials",
	} {
		_, err := Parse(text)
		if testutil.WantError(t, err, want); strings.Contains(err.Error(), "secret") {
			t.Errorf("the error repeats the password: %v", err)
		}
	}
}

func TestLayersMustMatchTheConfiguration(t *testing.T) {
	other := testutil.Must(marked(t, "other").ConfigFile())(t).RootFS.DiffIDs
	for want, digests := range map[string][]v1.Hash{"does not match its digest": other, "its configuration lists 0": nil} {
		err := Store{}.unpack(t.Context(), withLayerDigests{marked(t, "one"), digests}, t.TempDir())
		testutil.WantError(t, err, want)
	}
}

// withLayerDigests is an image whose configuration lists other layers than it has.
type withLayerDigests struct {
	v1.Image
	digests []v1.Hash
}

func (w withLayerDigests) ConfigFile() (*v1.ConfigFile, error) {
	return &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{DiffIDs: w.digests}}, nil
}

func TestDamagedCacheNamesTheDirectory(t *testing.T) {
	f := newFixture(t)
	f.push(marked(t, "one"))
	dir := f.get().Dir
	testutil.NoError(t, os.WriteFile(filepath.Join(dir, configFile), []byte("{"), 0o644))
	_, err := f.try()
	testutil.WantError(t, err, "remove "+dir)

	testutil.NoError(t, os.RemoveAll(dir))
	if got := read(f.get(), "/mark"); got != "one" {
		t.Errorf("after the removal, got %q", got)
	}
}

func TestBeside(t *testing.T) {
	image := unpacked(t, v1.Config{}, []entry{file("app/config.yaml", ""), file("app/model.json", "{}"), file("dev/null", "x")})
	config := image.onHost("/app/config.yaml")
	for name, test := range map[string]struct{ file, value, want string }{
		"a file of the image":      {config, "/app/model.json", image.onHost("/app/model.json")},
		"the host's file wins":     {config, "/dev/null", "/dev/null"},
		"in neither":               {config, "/app/absent", "/app/absent"},
		"read from outside images": {"/app/config.yaml", "/app/model.json", "/app/model.json"},
	} {
		if got := Beside(test.file, test.value); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
