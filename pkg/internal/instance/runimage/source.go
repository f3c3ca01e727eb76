package runimage

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// sourceKind is what a path holds.
type sourceKind int

const (
	programSource sourceKind = iota
	directorySource
	layoutSource
	archiveSource
)

// kindOf returns errors that read as a sentence after the path.
func kindOf(path string) (sourceKind, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil, errors.New("does not exist; build it first, or correct the path")
	case err != nil:
		return 0, nil, fmt.Errorf("cannot be read: %w", err)
	case info.IsDir() && imagestore.IsLayout(path):
		return layoutSource, info, nil
	case info.IsDir():
		return directorySource, info, nil
	case !info.Mode().IsRegular():
		return 0, nil, errors.New("is a pipe, a socket or a device, and is needed at each start of a container; save it to a file")
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, nil, fmt.Errorf("cannot be read: %w", err)
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return 0, nil, fmt.Errorf("cannot be read: %w", err)
	}
	kind, err := kindOfFile(string(head))
	return kind, info, err
}

func kindOfFile(head string) (sourceKind, error) {
	const gzipMagic, machOMagic, windowsMagic, tarMagic, tarMagicAt = "\x1f\x8b", "\xcf\xfa\xed\xfe", "MZ", "ustar", 257
	switch {
	case strings.HasPrefix(head, elf.ELFMAG):
		return programSource, nil
	case strings.HasPrefix(head, gzipMagic), len(head) > tarMagicAt && strings.HasPrefix(head[tarMagicAt:], tarMagic):
		return archiveSource, nil
	case strings.HasPrefix(head, "#!"):
		interpreter, _, _ := strings.Cut(head[2:], "\n")
		return 0, fmt.Errorf("is a script for %s, which its container would lack; name a directory or an image that holds both", strings.TrimSpace(interpreter))
	case strings.HasPrefix(head, machOMagic), strings.HasPrefix(head, windowsMagic):
		return 0, errForeignSystem()
	}
	return 0, errors.New("is neither a Linux program nor an OCI or Docker archive; name one of those, a directory or an image")
}

// checkDirectory refuses a root that is empty, or that would show a container the cluster's keys.
func checkDirectory(dir, private string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if len(entries) == 0 {
		return errors.New("is empty; put a root file system there, or name a program")
	}
	info, err := os.Stat(dir)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	for path := nearestExisting(private); private != ""; path = filepath.Dir(path) {
		if parent, err := os.Stat(path); err == nil && os.SameFile(info, parent) {
			return fmt.Errorf("holds %s, so its containers could read the cluster's keys; name a directory with only a root file system", private)
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return nil
}

// nearestExisting returns the real path of a directory, or of the first parent that exists.
func nearestExisting(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	return path
}

// CheckPath returns an error if no container could start from a path. It writes nothing, and so does
// not look into an archive: for one, it reports that Store.Load has to. private is as in Options.
func CheckPath(ctx context.Context, path, private string) (isArchive bool, err error) {
	kind, _, err := kindOf(path)
	switch {
	case err != nil:
	case kind == programSource:
		_, err = programImage(ctx, path)
	case kind == directorySource:
		err = checkDirectory(path, private)
	default:
		return true, nil
	}
	return false, withPathName(path, err)
}

func withPathName(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %w", path, err)
}

// pathSource is read at each start of a container. It remembers what is costly to find out while its file stays the same.
type pathSource struct {
	path string

	mu   sync.Mutex
	info fs.FileInfo
	last Image
}

func (s *pathSource) resolve(ctx context.Context, options Options) (Image, error) {
	kind, info, err := kindOf(s.path)
	if err != nil {
		return Image{}, withPathName(s.path, err)
	}
	load := func() (Image, error) {
		stored, err := options.Store.Load(ctx, s.path)
		return fromStore(stored), err
	}
	switch kind {
	case directorySource:
		root, err := filepath.EvalSymlinks(s.path)
		if err == nil {
			err = withPathName(s.path, checkDirectory(root, options.Private))
		}
		// The ID is public in the cluster, so it does not show the path.
		return Image{ID: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(root))), Root: root, Env: withPath(nil)}, err
	case layoutSource:
		return load()
	case archiveSource:
		return s.remember(info, load)
	}
	image, err := programImage(ctx, s.path)
	if err != nil {
		return Image{}, withPathName(s.path, err)
	}
	identified, err := s.remember(info, func() (Image, error) {
		digest, err := download.Digest(s.path)
		return Image{ID: digest}, err
	})
	image.ID = identified.ID
	return image, err
}

func (s *pathSource) remember(info fs.FileInfo, read func() (Image, error)) (Image, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isCurrent(info) {
		image, err := read()
		if err != nil {
			return Image{}, err
		}
		s.info, s.last = info, image
	}
	image := s.last
	image.Env = slices.Clone(image.Env)
	return image, nil
}

func (s *pathSource) isCurrent(info fs.FileInfo) bool {
	if s.info == nil || !os.SameFile(s.info, info) || s.info.Size() != info.Size() || !s.info.ModTime().Equal(info.ModTime()) {
		return false
	}
	_, err := os.Stat(s.last.Root) // The user may have emptied the cache.
	return s.last.Root == "" || err == nil
}
