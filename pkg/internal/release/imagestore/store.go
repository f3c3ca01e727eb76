package imagestore

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/atomicfile"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

// An image's directory is images/sha256-ID in the cache, and appears whole or not at all.
const (
	imagesDir  = "images"
	rootDir    = "root"
	configFile = "config.json"
)

var inImage = regexp.MustCompile(`^(.*/` + imagesDir + `/sha256-[0-9a-f]{64})/` + rootDir + `/`)

// ErrNotLocal means that a Store with LocalOnly has an image neither in an engine nor in the cache.
var ErrNotLocal = errors.New("it is not on this machine")

// Store keeps unpacked images in a cache that any number of processes may share.
type Store struct {
	Cache download.Cache
	// Engines are the commands, such as docker, that are asked for an image before its registry is.
	Engines []string
	// Warn is told when the image may not be the one that the user means.
	Warn func(string)
	// Transport, if set, carries the requests to registries.
	Transport http.RoundTripper
	// LocalOnly keeps Fetch from asking a registry.
	LocalOnly bool
	// OnUnpack, if set, is called when an image turns out not to be in the cache.
	OnUnpack func()

	// These replace the limits of package download if they are set.
	stallTimeout time.Duration
	maxSize      int64
}

// Image is an unpacked image.
type Image struct {
	// Dir holds all of it.
	Dir string
	// From is the engine, the registry or "the cache".
	From string

	config v1.Config
}

// ID is the short form of the image's ID, as engines show it.
func (i Image) ID() string { return strings.TrimPrefix(filepath.Base(i.Dir), "sha256-")[:12] }

// Digest is the image's whole ID.
func (i Image) Digest() string { return strings.Replace(filepath.Base(i.Dir), "-", ":", 1) }

// Root is the directory with its files.
func (i Image) Root() string { return filepath.Join(i.Dir, rootDir) }

// Config says how a container of it starts.
func (i Image) Config() v1.Config { return i.config }

// DirOf returns the directory of the image that a program was unpacked with. It is empty for any other path.
func DirOf(program string) string {
	if match := inImage.FindStringSubmatch(program); match != nil {
		return match[1]
	}
	return ""
}

func open(dir, from string) (Image, error) {
	image := Image{Dir: dir, From: from}
	data, err := os.ReadFile(filepath.Join(dir, configFile))
	if err == nil {
		err = json.Unmarshal(data, &image.config)
	}
	if err != nil {
		return Image{}, fmt.Errorf("the cached image is damaged: %w; remove %s to have it fetched again", err, dir)
	}
	return image, nil
}

// nameFile holds the directory name of what a reference stood for when it was last fetched.
func (s Store) nameFile(reference Reference) string {
	return filepath.Join(s.Cache.Dir, imagesDir, "names", fmt.Sprintf("%x", sha256.Sum256([]byte(reference.parsed.Name()))))
}

// Lookup returns the image as it was last fetched. It calls no engine or registry, and changes nothing.
func (s Store) Lookup(reference Reference) (Image, bool) {
	base, err := os.ReadFile(s.nameFile(reference))
	dir := filepath.Join(s.Cache.Dir, imagesDir, string(base))
	if err != nil || DirOf(dir+"/"+rootDir+"/") != dir {
		return Image{}, false
	}
	image, err := open(dir, "the cache")
	return image, err == nil
}

// Fetch returns the image that the reference stands for now. If its registry cannot be
// reached, the last one fetched is used, with a warning, unless refresh is set.
func (s Store) Fetch(ctx context.Context, reference Reference, refresh bool) (Image, error) {
	if runtime.GOOS != "linux" {
		return Image{}, errors.New("the programs of an image run only on Linux; build yours for this machine, and name it with its -binary flag")
	}
	last, cached := s.Lookup(reference)
	if cached && reference.isDigest() {
		return last, nil
	}
	image, err := s.fetch(ctx, reference)
	switch {
	case ctx.Err() != nil:
		return Image{}, context.Cause(ctx)
	case errors.Is(err, ErrNotLocal) && cached:
		return last, nil
	case errors.Is(err, errUnreachable) && cached && !refresh:
		s.Warn(fmt.Sprintf("image %s is taken from the cache (%s), and its tag may have moved since: %v", reference.Image, last.ID(), err))
		return last, nil
	case err != nil:
		return Image{}, fmt.Errorf("image %s: %w", reference.Image, err)
	case cached && last.Dir == image.Dir:
		return image, nil // The cache may be read-only.
	}
	file := s.nameFile(reference)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return Image{}, err
	}
	return image, atomicfile.WriteFile(file, []byte(filepath.Base(image.Dir)), 0o644)
}

func (s Store) fetch(ctx context.Context, reference Reference) (Image, error) {
	var asked []string
	for _, engine := range s.Engines {
		id, err := inspect(ctx, engine, reference.Image)
		switch {
		case err == nil:
			return s.unpackOnce(ctx, id, engine, func(scratch string) (v1.Image, error) { return save(ctx, engine, reference.Image, id, scratch) })
		case errors.Is(err, errNotInEngine):
			asked = append(asked, engine)
		case !errors.Is(err, errNoEngine) && ctx.Err() == nil:
			s.Warn(fmt.Sprintf("%s could not be asked for the image %s: %v", engine, reference.Image, err))
		}
	}
	if s.LocalOnly {
		return Image{}, ErrNotLocal
	}
	notLocal := "no local engine could be asked for it"
	if len(asked) > 0 {
		notLocal = "it is not in " + strings.Join(asked, " or ")
	}
	if reference.isLocal() {
		return Image{}, fmt.Errorf("%s, and its name has no registry; build it, or check the name", notLocal)
	}
	// The library repeats a request that gets no answer, a 429 or a 5xx, but not one whose body is cut.
	var image Image
	err := s.Cache.Retry(ctx, func() error {
		remote, id, err := s.resolve(ctx, reference)
		if err != nil {
			return fmt.Errorf("%s, and %w", notLocal, err)
		}
		image, err = s.unpackOnce(ctx, id, reference.parsed.Context().RegistryStr(), func(string) (v1.Image, error) { return remote, nil })
		return err
	})
	return image, err
}

// unpackOnce unpacks an image unless the cache has it. load may use a scratch directory.
func (s Store) unpackOnce(ctx context.Context, id v1.Hash, from string, load func(scratch string) (v1.Image, error)) (Image, error) {
	dest := filepath.Join(s.Cache.Dir, imagesDir, "sha256-"+id.Hex)
	if _, err := os.Stat(dest); err == nil {
		return open(dest, from)
	}
	if s.OnUnpack != nil {
		s.OnUnpack()
	}
	staging, done, err := s.Cache.StagingDir(ctx, dest)
	if err != nil {
		return Image{}, err
	}
	defer done()
	if _, err := os.Stat(dest); err == nil {
		return open(dest, from) // The last holder of the lock made it.
	}
	image, err := load(staging)
	if err != nil {
		return Image{}, err
	}
	staged := filepath.Join(staging, "image")
	if err := s.unpack(ctx, image, staged); err != nil {
		return Image{}, err
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o755); err != nil {
		return Image{}, err
	}
	if err := os.Rename(staged, dest); err != nil {
		return Image{}, err
	}
	return open(dest, from)
}
