package imagestore

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	dockerManifest = "manifest.json"
	ociIndex       = "index.json"
	// maxMetadata bounds an index, a manifest or a configuration.
	maxMetadata = 16 << 20
	// maxIndexDepth ends an index that lists itself.
	maxIndexDepth = 4
)

// IsLayout reports whether a directory is an OCI image layout, which is an OCI archive that is not packed.
func IsLayout(dir string) bool {
	_, err := layout.FromPath(dir)
	return err == nil && exists(filepath.Join(dir, "oci-layout"))
}

// Load returns the image of a Docker or OCI archive, which may be gzipped, or of an OCI layout.
func (s Store) Load(ctx context.Context, file string) (Image, error) {
	image, err := archive(file).image()
	var id v1.Hash
	if err == nil {
		id, err = image.ConfigName()
	}
	var unpacked Image
	if err == nil {
		unpacked, err = s.unpackOnce(ctx, id, file, func(string) (v1.Image, error) { return image, nil })
	}
	if err != nil {
		return Image{}, fmt.Errorf("archive %s: %w", file, err)
	}
	return unpacked, nil
}

// archive is the path of a tar file or of a layout.
type archive string

type readCloser struct {
	io.Reader
	io.Closer
}

// open returns the tar stream. That of a plain file can seek, so that a search reads only headers.
func (a archive) open() (io.ReadCloser, error) {
	file, err := os.Open(string(a))
	if err != nil {
		return nil, err
	}
	if unzipped, err := gzip.NewReader(file); err == nil {
		return readCloser{unzipped, file}, nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (a archive) member(name string) (io.ReadCloser, error) {
	if info, err := os.Stat(string(a)); err == nil && info.IsDir() {
		return os.OpenInRoot(string(a), name)
	}
	stream, err := a.open()
	if err != nil {
		return nil, err
	}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, errors.Join(fmt.Errorf("%s: %w", name, fs.ErrNotExist), stream.Close())
		case err != nil:
			return nil, errors.Join(fmt.Errorf("it is damaged or no tar file (%w); save the image again", err), stream.Close())
		case path.Clean(header.Name) == name:
			return readCloser{entries, stream}, nil
		}
	}
}

func (a archive) read(name string) ([]byte, error) {
	content, err := a.member(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	return io.ReadAll(io.LimitReader(content, maxMetadata))
}

func blobName(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }

func (a archive) image() (v1.Image, error) {
	if !IsLayout(string(a)) {
		if _, err := a.read(dockerManifest); err == nil {
			return a.dockerImage()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	manifests, err := a.manifests(ociIndex, maxIndexDepth)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("it holds no image; make it with `docker save` or `podman save`, or unpack a root file system and name its directory")
	case err != nil:
		return nil, err
	case len(manifests) == 0:
		return nil, fmt.Errorf("it has no image for this machine; build it with --platform linux/%s", runtime.GOARCH)
	case len(manifests) > 1:
		return nil, severalImages(len(manifests))
	}
	return partial.CompressedToImage(ociImage{a, manifests[0]})
}

func severalImages(count int) error {
	return fmt.Errorf("it holds %d images; save each to an archive of its own", count)
}

func (a archive) dockerImage() (v1.Image, error) {
	if images, err := tarball.LoadManifest(a.open); err == nil && len(images) != 1 {
		return nil, severalImages(len(images))
	}
	return tarball.Image(a.open, nil)
}

// manifests lists the distinct images that an index has for this machine.
func (a archive) manifests(name string, depth int) ([]v1.Descriptor, error) {
	content, err := a.member(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	index, err := v1.ParseIndexManifest(io.LimitReader(content, maxMetadata))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); save the image again", name, err)
	}
	var found []v1.Descriptor
	for _, entry := range index.Manifests {
		var images []v1.Descriptor
		switch {
		case entry.MediaType.IsIndex() && depth > 0:
			if images, err = a.manifests(blobName(entry.Digest), depth-1); err != nil {
				return nil, err
			}
		case entry.MediaType.IsImage() && (entry.Platform == nil || entry.Platform.Satisfies(platform())):
			images = []v1.Descriptor{entry}
		}
		for _, image := range images {
			if !slices.ContainsFunc(found, func(known v1.Descriptor) bool { return known.Digest == image.Digest }) {
				found = append(found, image)
			}
		}
	}
	return found, nil
}

// ociImage reads one image of an archive in place. The library reads only layouts that are unpacked.
type ociImage struct {
	archive  archive
	manifest v1.Descriptor
}

func (i ociImage) MediaType() (types.MediaType, error) { return i.manifest.MediaType, nil }

func (i ociImage) RawManifest() ([]byte, error) { return i.archive.read(blobName(i.manifest.Digest)) }

func (i ociImage) RawConfigFile() ([]byte, error) {
	manifest, err := partial.Manifest(i)
	if err != nil {
		return nil, err
	}
	return i.archive.read(blobName(manifest.Config.Digest))
}

func (i ociImage) LayerByDigest(digest v1.Hash) (partial.CompressedLayer, error) {
	manifest, err := partial.Manifest(i)
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool { return layer.Digest == digest })
	if index < 0 {
		return nil, fmt.Errorf("the manifest has no layer %s", digest)
	}
	return ociLayer{i.archive, manifest.Layers[index]}, nil
}

type ociLayer struct {
	archive archive
	blob    v1.Descriptor
}

func (l ociLayer) Digest() (v1.Hash, error)            { return l.blob.Digest, nil }
func (l ociLayer) Size() (int64, error)                { return l.blob.Size, nil }
func (l ociLayer) MediaType() (types.MediaType, error) { return l.blob.MediaType, nil }
func (l ociLayer) Compressed() (io.ReadCloser, error) {
	return l.archive.member(blobName(l.blob.Digest))
}
