package imagestore

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

const (
	maxEntries = 200_000

	whiteout       = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// unpacker lays layers over each other, from the lowest. The library's mutate.Extract goes
// from the top, which gives a hard link the content of whatever later replaced its target.
type unpacker struct {
	ctx      context.Context
	root     string
	maxSize  int64
	progress func(name string, done, total int64)

	size, entries int64
	// inLayer holds what the present layer has written, which its own whiteouts do not hide.
	inLayer map[string]bool
}

// unpack writes the image's configuration and files into dir.
func (s Store) unpack(ctx context.Context, image v1.Image, dir string) error {
	config, err := image.ConfigFile()
	if err != nil {
		return fmt.Errorf("read its configuration: %w", err)
	}
	if config.OS != "linux" || config.Architecture != runtime.GOARCH {
		return fmt.Errorf("it is for %q, not for this machine; build it with --platform linux/%s", config.OS+"/"+config.Architecture, runtime.GOARCH)
	}
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	if len(layers) != len(config.RootFS.DiffIDs) {
		return fmt.Errorf("it has %d layers, but its configuration lists %d; build it again", len(layers), len(config.RootFS.DiffIDs))
	}
	u := unpacker{ctx: ctx, root: filepath.Join(dir, rootDir), maxSize: cmp.Or(s.maxSize, download.MaxUnpackedSize), progress: s.Cache.Progress}
	if err := os.MkdirAll(u.root, 0o755); err != nil {
		return err
	}
	for index, layer := range layers {
		if err := u.apply(layer, config.RootFS.DiffIDs[index]); err != nil {
			return fmt.Errorf("layer %d of %d: %w", index+1, len(layers), err)
		}
	}
	if err := confineLinks(u.root); err != nil {
		return err
	}
	data, err := json.Marshal(config.Config)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, configFile), data, 0o644)
}

func (u *unpacker) apply(layer v1.Layer, digest v1.Hash) error {
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	hash := sha256.New()
	stream := io.TeeReader(content, io.MultiWriter(hash, u))
	u.inLayer = map[string]bool{}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, tar.ErrHeader) {
			return errors.New("it is not a tar archive; build or push the image again")
		}
		if err == nil {
			err = u.place(header, archive)
		}
		if err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return err
	}
	// The cache key is the configuration's digest, which covers the layers only if their digests are checked.
	if fmt.Sprintf("%x", hash.Sum(nil)) != digest.Hex {
		return errors.New("it does not match its digest; build or push the image again")
	}
	return nil
}

// Write counts the bytes of the layers.
func (u *unpacker) Write(p []byte) (int, error) {
	u.size += int64(len(p))
	if u.progress != nil {
		u.progress("", u.size, -1)
	}
	return len(p), cmp.Or(context.Cause(u.ctx), u.checkLimits(0))
}

func (u *unpacker) checkLimits(more int64) error {
	if more > u.maxSize-u.size || u.entries > maxEntries {
		return fmt.Errorf("the image is past the limit of %d MiB or %d files; copy the program out of it, and name that with its -binary flag, or as the SOURCE of --run-image", u.maxSize>>20, maxEntries)
	}
	return nil
}

// locate returns the place of an entry. Links on the way to it are followed as in a container, so none leads out.
func (u *unpacker) locate(name string) (string, error) {
	parent, base := path.Split(path.Clean("/" + name))
	dir, err := securejoin.SecureJoin(u.root, parent)
	return filepath.Join(dir, base), err
}

func (u *unpacker) place(header *tar.Header, content io.Reader) error {
	u.entries++
	if err := u.checkLimits(header.Size); err != nil {
		return err
	}
	target, err := u.locate(header.Name)
	if err != nil || target == u.root {
		return err
	}
	dir, base := filepath.Dir(target), filepath.Base(target)
	switch hidden, hides := strings.CutPrefix(base, whiteout); {
	case base == opaqueWhiteout:
		return u.hideBelow(dir)
	case hides && (hidden == "" || hidden == "." || hidden == ".."):
		return fmt.Errorf("%q is no valid whiteout; build the image again", header.Name)
	case hides:
		return u.hide(filepath.Join(dir, hidden))
	}
	for written := target; written != u.root; written = filepath.Dir(written) {
		u.inLayer[written] = true
	}
	if old, err := os.Lstat(target); err == nil && old.IsDir() && header.Typeflag == tar.TypeDir {
		return nil
	}
	if err := cmp.Or(os.MkdirAll(dir, 0o755), os.RemoveAll(target)); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return os.Mkdir(target, 0o755)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, target)
	case tar.TypeLink:
		source, err := u.locate(header.Linkname)
		if err != nil {
			return err
		}
		return os.Link(source, target)
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.write(target, header, content)
	}
	return nil // No device or pipe is made.
}

// write keeps nothing of a file's owner and mode but whether it is executable.
func (u *unpacker) write(target string, header *tar.Header, content io.Reader) error {
	executable, mode := header.Mode&0o111 != 0, fs.FileMode(0o644)
	if executable {
		mode = 0o755
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	before := u.size
	if _, err = io.Copy(file, content); err == nil && executable {
		err = file.Sync()
	}
	u.size = max(u.size, before+header.Size) // The holes of a sparse file are not in the layer.
	return errors.Join(err, file.Close())
}

// hide removes what lower layers have at a path.
func (u *unpacker) hide(target string) error {
	if !u.inLayer[target] {
		return os.RemoveAll(target)
	}
	return u.hideBelow(target)
}

func (u *unpacker) hideBelow(dir string) error {
	if !isDirectory(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = cmp.Or(err, u.hide(filepath.Join(dir, entry.Name())))
	}
	return err
}

func isDirectory(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.IsDir()
}

// confineLinks makes each symbolic link lead, on the host, to what it would in a container.
func confineLinks(root string) error {
	return filepath.WalkDir(root, func(link string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, unresolved := securejoin.SecureJoin(root, strings.TrimPrefix(link, root))
		if err := os.Remove(link); err != nil || unresolved != nil {
			return err // A symlink loop leads to no file.
		}
		relative, err := filepath.Rel(filepath.Dir(link), target)
		if err != nil {
			return err
		}
		return os.Symlink(relative, link)
	})
}
