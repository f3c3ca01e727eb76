package download

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/Masterminds/semver/v3"
	"github.com/google/renameio/v2"
)

const recordSuffix = ".kwokctl.json"

// record is what is known of a cached file. It is stored beside the file.
type record struct {
	// Digest is empty for a file that has no record, such as one that kwok downloaded.
	Digest   string `json:"digest"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Verified bool   `json:"verified"`
	// Archive is the digest of the archive that the file was taken from.
	Archive string `json:"archive,omitempty"`
	// Release is set once the file was fetched as a release and its version was checked.
	Release *release `json:"release,omitempty"`
}

type release struct {
	Component string          `json:"component"`
	Version   *semver.Version `json:"version"`
	Platform  string          `json:"platform"`
}

// inspect reports whether a file is cached at path and unchanged since, and returns its record.
func inspect(path string) (r record, ok bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return record{}, false
	}
	r = readRecord(path)
	if r.Digest == "" || r.Size == info.Size() && r.Modified == info.ModTime().UnixNano() {
		return r, true
	}
	// Copying a cache, as CI systems do, changes the times alone.
	digest, err := Digest(path)
	return r, err == nil && digest == r.Digest
}

// readRecord returns an empty record, which counts as unverified, if it cannot read one.
func readRecord(path string) record {
	var r record
	if data, err := os.ReadFile(path + recordSuffix); err != nil || json.Unmarshal(data, &r) != nil {
		return record{}
	}
	return r
}

// entry is a file on its way into the cache.
type entry struct {
	// src is where the file is now, and dest is its place in the cache.
	src, dest string
	record
}

// commit moves the file into the cache. The record goes first, as a record without its file means "not cached".
func (e entry) commit(staging string) error {
	info, err := os.Stat(e.src)
	if err != nil {
		return err
	}
	e.Size, e.Modified = info.Size(), info.ModTime().UnixNano()
	data, err := json.Marshal(e.record)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(e.dest), 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(e.dest+recordSuffix, data, 0o644, renameio.WithTempDir(staging)); err != nil {
		return err
	}
	if e.src == e.dest {
		return nil
	}
	return os.Rename(e.src, e.dest)
}
