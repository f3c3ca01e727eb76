// Package etcdfile saves and recognises snapshots in etcd's own format, and reclaims space
// in a running etcd. Operations that need etcd's server code are behind Editor.
package etcdfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Target describes the cluster that a snapshot is restored into.
type Target struct {
	// Prefix is that of the API server's keys.
	Prefix string
	// Authority is the certificate of the cluster's CA, as PEM.
	Authority []byte
	// ServiceRanges has the primary family first.
	ServiceRanges []netip.Prefix
	// Version is the API server's, or nil if that is unknown.
	Version *version.Version
	// Linked says that the API server is the one in this program.
	Linked bool
	// Decrypts says that the API server has an encryption configuration.
	Decrypts bool
	// Quota is the largest size of the database, in bytes.
	Quota int64
}

// Restore is a snapshot that has been verified, and is compatible with its target.
type Restore struct {
	// Warnings list the changes to the data that the user would notice.
	Warnings []string
	// Latest is the time of its last write, or zero if that is unknown.
	Latest time.Time
	// Write makes a data directory whose revisions are past those of replaced, which need not exist.
	Write func(dataDir, replaced string) error
}

// Editor works on the data of an etcd that does not run.
type Editor interface {
	// Prepare checks a snapshot against the target, and writes nothing.
	Prepare(snapshot string, target Target) (Restore, error)
	// Empty is a Restore with no key.
	Empty() Restore
	// Advance takes a data directory's revision past that of replaced, and
	// marks earlier revisions as compacted, so that every watcher relists.
	Advance(dataDir, replaced string) error
}

// Is reports whether a file begins as an etcd database does.
func Is(path string) (bool, error) {
	// The magic number of a bbolt file follows the header of its first page.
	const offset, magic = 16, 0xED0CDAED
	// A pipe would lose what is read here.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	var word [4]byte
	if _, err := file.ReadAt(word[:], offset); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	return binary.NativeEndian.Uint32(word[:]) == magic, nil
}

// ErrDamaged marks a snapshot that is not as etcd wrote it.
var ErrDamaged = errors.New("it is cut short or damaged, as it does not end in its checksum")

// Verify checks a snapshot against the SHA-256 digest that etcd appends to it.
func Verify(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	digest := sha256.New()
	if _, err := io.CopyN(digest, file, info.Size()-sha256.Size); err != nil {
		return err
	}
	stated, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(stated, digest.Sum(nil)) {
		return ErrDamaged
	}
	return err
}
