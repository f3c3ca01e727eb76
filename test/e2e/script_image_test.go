//go:build e2e

package e2e

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/json"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func (s *script) registry([]string) {
	blobs := s.ts.MkAbs("registry")
	s.ts.Check(os.MkdirAll(blobs, 0o755))
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(blobs))))
	s.ts.Defer(server.Close)
	s.ts.Setenv("REGISTRY", server.Listener.Addr().String())
}

// image leaves its layer uncompressed, as gzip would take seconds.
func (s *script) image(args []string) {
	config := v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	add := func(source, path string) {
		content, err := os.ReadFile(source)
		s.ts.Check(err)
		s.ts.Check(archive.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(content))}))
		_, err = archive.Write(content)
		s.ts.Check(err)
	}
	for _, arg := range args[1:] {
		if strings.HasPrefix(arg, "{") {
			s.ts.Check(json.Unmarshal([]byte(arg), &config.Config))
			continue
		}
		source, path, _ := strings.Cut(arg, "=")
		if source == "kwokctl" {
			source, _ = exec.LookPath(source) // TestMain has put it there.
		}
		add(s.ts.MkAbs(source), path)
		if loader := loaderOf(s.ts.MkAbs(source)); loader != "" {
			add(loader, loader)
		}
	}
	s.ts.Check(archive.Close())
	image, err := mutate.ConfigFile(empty.Image, &config)
	s.ts.Check(err)
	image, err = mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	s.ts.Check(err)
	reference, err := name.ParseReference(s.ts.Getenv("REGISTRY")+"/"+args[0], name.StrictValidation)
	s.ts.Check(err)
	s.ts.Check(remote.Write(reference, image))
}

// loaderOf is empty for a static program or a script. conda-forge's releases need a loader, though no library.
func loaderOf(file string) string {
	program, err := elf.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = program.Close() }()
	section := program.Section(".interp")
	if section == nil {
		return ""
	}
	path, _ := section.Data()
	return strings.TrimRight(string(path), "\x00")
}
