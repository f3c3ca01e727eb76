package imagestore

import (
	"archive/tar"
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

// entry is an executable file, unless its kind makes text the target of a link.
type entry struct {
	name, text string
	kind       byte
}

func file(name, content string) entry   { return entry{name, content, tar.TypeReg} }
func symlink(name, target string) entry { return entry{name, target, tar.TypeSymlink} }

// program is the header of a static executable for this machine.
func program(name string) entry {
	return programFor(name, map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH])
}

func programFor(name string, machine elf.Machine) entry {
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1}
	content, _ := binary.Append(nil, binary.LittleEndian, header) // It has a fixed size.
	return file(name, string(content))
}

func build(t *testing.T, config v1.Config, layers ...[]entry) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config})
	testutil.NoError(t, err)
	for _, entries := range layers {
		var content bytes.Buffer
		archive := tar.NewWriter(&content)
		for _, e := range entries {
			header := &tar.Header{Name: e.name, Typeflag: e.kind, Mode: 0o755, Linkname: e.text}
			if e.kind == tar.TypeReg {
				header.Linkname, header.Size = "", int64(len(e.text))
			}
			testutil.NoError(t, archive.WriteHeader(header))
			_, err := io.WriteString(archive, e.text[:header.Size])
			testutil.NoError(t, err)
		}
		testutil.NoError(t, archive.Close())
		image, err = mutate.AppendLayers(image, static.NewLayer(content.Bytes(), types.DockerUncompressedLayer))
		testutil.NoError(t, err)
	}
	return image
}

// fixture is a store with no engine, and a loopback registry.
type fixture struct {
	Store
	t         *testing.T
	reference Reference
	warnings  []string
	server    *httptest.Server
	registry  http.Handler
	// intercept, if set, answers in the registry's place.
	intercept http.Handler
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, registry: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	f.Store = Store{Cache: download.Cache{Dir: t.TempDir(), RetryDelay: time.Millisecond}, Warn: func(text string) { f.warnings = append(f.warnings, text) }}
	f.server = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		cmp.Or(f.intercept, f.registry).ServeHTTP(response, request)
	}))
	t.Cleanup(f.server.Close)
	f.name(f.server.Listener.Addr().String() + "/mine:dev")
	return f
}

func (f *fixture) name(text string) {
	f.t.Helper()
	var err error
	f.reference, err = Parse(text)
	testutil.NoError(f.t, err)
}

func (f *fixture) push(image v1.Image) {
	f.t.Helper()
	testutil.NoError(f.t, remote.Write(f.reference.parsed, image))
}

func (f *fixture) try() (Image, error) { return f.Fetch(f.t.Context(), f.reference, false) }

func (f *fixture) get() Image {
	f.t.Helper()
	image, err := f.try()
	testutil.NoError(f.t, err)
	return image
}

// refuses also wants nothing left in the cache.
func (f *fixture) refuses(want string) {
	f.t.Helper()
	_, err := f.try()
	testutil.WantError(f.t, err, want)
	if left, _ := os.ReadDir(f.Cache.Dir); len(left) > 0 {
		f.t.Errorf("the cache holds %v", left)
	}
}

// unpacked takes an image through the registry into the cache.
func unpacked(t *testing.T, config v1.Config, layers ...[]entry) Image {
	t.Helper()
	f := newFixture(t)
	f.push(build(t, config, layers...))
	return f.get()
}

// read gives "" for a file that is not there.
func read(image Image, name string) string {
	content, _ := os.ReadFile(image.onHost(name))
	return string(content)
}
