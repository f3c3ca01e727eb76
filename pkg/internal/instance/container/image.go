package container

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kwokctl/kwokctl/pkg/internal/base/filelock"
)

const (
	// program is where both kinds of image have kwokctl.
	program = "/usr/local/bin/kwokctl"
	// releasedImage has a tag for each release.
	releasedImage = "ghcr.io/kwokctl/kwokctl/cluster"
	// builtImage is on localhost so that no engine would look for it in a registry.
	builtImage = "localhost/kwokctl"
)

// Binary is the kwokctl whose daemon is to run.
type Binary struct {
	Path, Version string
}

// releaseTag matches neither a pseudo-version nor what git describe makes of a later commit.
var releaseTag = regexp.MustCompile(`^v\d+\.\d+\.\d+(-(alpha|beta|rc)\.?\d+)?$`)

// Released returns the published image to use instead of the binary. It is
// empty if the binary can itself run in an empty container.
func (b Binary) Released() (string, error) {
	reason, hint := "is not a Linux program", "install a release"
	if runtime.GOOS == "linux" {
		if static, err := isStatic(b.Path); static || err != nil {
			return "", err
		}
		reason, hint = "is dynamically linked", "build it with CGO_ENABLED=0, install a release"
	}
	if !releaseTag.MatchString(b.Version) {
		return "", fmt.Errorf("this kwokctl %s, so it cannot run in a container, and its version %s has no released image: %s, or use the default runtime", reason, b.Version, hint)
	}
	return releasedImage + ":" + b.Version, nil
}

func isStatic(path string) (bool, error) {
	file, err := elf.Open(path)
	if err != nil {
		return false, fmt.Errorf("read %s: %w", path, err)
	}
	defer func() { _ = file.Close() }()
	return !slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }), nil
}

// lock keeps one command from removing an image's last tag while another adds
// its own. The lock is on the binary, as that is what their work directories share.
func (b Binary) lock(ctx context.Context) (unlock func()) {
	unlock, err := filelock.Lock(ctx, b.Path)
	if err != nil {
		return func() {}
	}
	return unlock
}

// image holds one program and nothing else. It has no timestamps, so that one
// program always gives one ID, and its clusters share the image.
type image struct {
	program   *io.SectionReader
	layerSize int64
	config    []byte
}

func newImage(file *os.File) (image, error) {
	info, err := file.Stat()
	if err != nil {
		return image{}, err
	}
	i := image{program: io.NewSectionReader(file, 0, info.Size())}
	digest := sha256.New()
	var size counter
	if err := i.writeLayer(io.MultiWriter(digest, &size)); err != nil {
		return image{}, err
	}
	i.layerSize = int64(size)
	i.config = fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{"Entrypoint":[%q]},"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`,
		runtime.GOARCH, program, digest.Sum(nil))
	return i, nil
}

type counter int64

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

func (i image) id() string { return fmt.Sprintf("%x", sha256.Sum256(i.config)) }

func (i image) writeLayer(out io.Writer) error {
	layer := tar.NewWriter(out)
	if err := layer.WriteHeader(&tar.Header{Name: program[1:], Mode: 0o755, Size: i.program.Size()}); err != nil {
		return err
	}
	if _, err := io.Copy(layer, io.NewSectionReader(i.program, 0, i.program.Size())); err != nil {
		return err
	}
	return layer.Close()
}

// writeArchive writes what `docker save` would. The layer is not compressed, which would take seconds.
func (i image) writeArchive(out io.Writer, tag string) error {
	const layerFile = "layer.tar"
	configFile := i.id() + ".json"
	manifest, err := json.Marshal([]struct {
		Config           string
		RepoTags, Layers []string
	}{{configFile, []string{tag}, []string{layerFile}}})
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	for _, small := range []struct {
		name    string
		content []byte
	}{{"manifest.json", manifest}, {configFile, i.config}} {
		if err := archive.WriteHeader(&tar.Header{Name: small.name, Mode: 0o644, Size: int64(len(small.content))}); err != nil {
			return err
		}
		if _, err := archive.Write(small.content); err != nil {
			return err
		}
	}
	if err := archive.WriteHeader(&tar.Header{Name: layerFile, Mode: 0o644, Size: i.layerSize}); err != nil {
		return err
	}
	if err := i.writeLayer(archive); err != nil {
		return err
	}
	return archive.Close()
}

func (e Engine) has(ctx context.Context, reference string) bool {
	return e.run(ctx, "image", "inspect", reference) == nil
}

// provide gives the engine the image under a tag, and copies it only if no other cluster has.
// nerdctl finds no image by its configuration's digest, so it is sent the image once for each cluster.
func (e Engine) provide(ctx context.Context, i image, tag string) error {
	if e.run(ctx, "tag", i.id(), tag) == nil || e.has(ctx, tag) {
		return nil
	}
	reader, writer := io.Pipe()
	var writing errgroup.Group
	writing.Go(func() error { return writer.CloseWithError(i.writeArchive(writer, tag)) })
	_, err := e.output(ctx, reader, "load")
	return errors.Join(err, reader.Close(), writing.Wait())
}
