package download

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// The limits on what is fetched.
const (
	// MaxFileSize is the size in bytes of the largest download, and of the largest program in an archive.
	MaxFileSize = 1 << 30
	// MaxUnpackedSize is the maximum unpacked size of a tar archive, in bytes.
	MaxUnpackedSize = 4 << 30
	// MaxMembers is the maximum number of entries in an archive.
	MaxMembers = 50_000
	// StallTimeout is how long a server may send nothing.
	StallTimeout = 30 * time.Second
)

// Cache keeps downloaded and extracted programs. Any number of processes may share its directory.
type Cache struct {
	Dir string
	// Client is http.DefaultClient if nil.
	Client *http.Client
	// Progress, if not nil, follows each download in bytes. total is -1 while it is unknown;
	// the last call for a whole download has done equal to total.
	Progress func(name string, done, total int64)
	// OnRetry, if not nil, is told why a download is tried again, and how soon.
	OnRetry func(cause error, delay time.Duration)
	// RetryDelay is the approximate wait before the first retry. Zero means the default.
	RetryDelay time.Duration

	// stallTimeout replaces StallTimeout if it is set.
	stallTimeout time.Duration
}

// Fetched is a program on disk.
type Fetched struct {
	Path string
	// Verified tells that it, or its archive, matched a published digest.
	Verified bool
}

// request is a source, with the checks that one call requires.
type request struct {
	source
	requireDigest, refresh bool
	// release is the release that the program must be, or nil.
	release *release
}

// Fetch returns the program that the reference names: a local path, an http(s) URL, or ARCHIVE#member
// of either. A download that differs from its published digest is an error; so, with requireDigest,
// is one that has none. What is cached needs no network, unless it still has to be verified.
func (c Cache) Fetch(ctx context.Context, reference string, requireDigest bool) (Fetched, error) {
	return c.fetch(ctx, reference, request{requireDigest: requireDigest})
}

// Refresh is Fetch that downloads again. If that fails, the cached program stays as it was.
func (c Cache) Refresh(ctx context.Context, reference string) (Fetched, error) {
	return c.fetch(ctx, reference, request{refresh: true})
}

// Lookup returns the program if it is on disk already. It uses no network and changes nothing.
func (c Cache) Lookup(reference string) (path string, ok bool) {
	s, err := parse(reference)
	if err != nil {
		return "", false
	}
	if path, err = s.programPath(c.Dir); err != nil {
		return "", false
	}
	if _, ok := c.cached(s, path); !ok {
		return "", false
	}
	return path, true
}

// cached reports whether the program at path is the source's current one, and returns its record.
func (c Cache) cached(s source, path string) (record, bool) {
	if checkExecutable(path) != nil {
		return record{}, false
	}
	if s.url == nil && s.member == "" {
		return record{}, true
	}
	r, ok := inspect(path)
	switch {
	case !ok || s.member == "":
		return r, ok
	case s.url == nil:
		digest, err := Digest(s.local)
		return r, err == nil && digest == r.Archive
	}
	// The archive may have been refreshed for another of its members, or deleted to save space.
	archive := readRecord(s.downloadPath(c.Dir))
	return r, r.Archive != "" && (archive.Digest == "" || archive.Digest == r.Archive)
}

func (c Cache) fetch(ctx context.Context, reference string, q request) (Fetched, error) {
	var err error
	if q.source, err = parse(reference); err != nil {
		return Fetched{}, err
	}
	dest, err := q.programPath(c.Dir)
	if err != nil {
		return Fetched{}, err
	}
	locked := dest
	switch {
	case q.url != nil:
		locked = q.downloadPath(c.Dir)
	case q.member != "":
		if err := checkRegular(q.local); err != nil {
			return Fetched{}, err
		}
	default:
		if err := q.checkLocal(ctx); err != nil {
			return Fetched{}, err
		}
		return Fetched{Path: dest}, nil
	}

	if r, ok := c.cached(q.source, dest); ok && q.isMetBy(r) {
		return Fetched{Path: dest, Verified: r.Verified}, nil
	}
	staging, done, err := c.StagingDir(ctx, locked)
	if err != nil {
		return Fetched{}, err
	}
	defer done()
	r, ok := c.cached(q.source, dest)
	if !ok || !q.isMetBy(r) {
		if r, err = c.install(ctx, q, staging, dest); err != nil {
			return Fetched{}, err
		}
	}
	return Fetched{Path: dest, Verified: r.Verified}, nil
}

func (q request) checkLocal(ctx context.Context) error {
	if err := checkExecutable(q.local); err != nil || q.release == nil {
		return err
	}
	return q.checkRelease(ctx, q.local)
}

func (q request) isMetBy(r record) bool {
	if q.refresh || q.requireDigest && q.url != nil && !r.Verified {
		return false
	}
	return q.release == nil || q.release.equal(r.Release)
}

// install prepares everything in the staging directory, and changes the cache only when all checks have passed.
func (c Cache) install(ctx context.Context, q request, staging, dest string) (record, error) {
	file, err := c.obtain(ctx, q, staging)
	if err != nil {
		return record{}, err
	}
	program := file
	if q.member != "" {
		program = entry{
			src:    filepath.Join(staging, "member", filepath.Base(dest)),
			dest:   dest,
			record: record{Verified: file.Verified, Archive: file.Digest},
		}
		if err := os.Mkdir(filepath.Dir(program.src), 0o755); err != nil {
			return record{}, err
		}
		if program.Digest, err = extract(ctx, file.src, q.member, program.src); err != nil {
			return record{}, fmt.Errorf("extract %s from %s: %w", q.member, q.origin(), err)
		}
	} else if err := os.Chmod(program.src, 0o755); err != nil {
		return record{}, err
	}

	if q.release != nil {
		if err := q.checkRelease(ctx, program.src); err != nil {
			return record{}, err
		}
		program.Release = q.release
	} else if before := readRecord(dest); before.Digest == program.Digest {
		program.Release = before.Release
	}

	if q.url != nil && q.member != "" {
		if err := file.commit(staging); err != nil {
			return record{}, err
		}
	}
	return program.record, program.commit(staging)
}

// obtain returns the file that the request names, the archive if it names a member.
func (c Cache) obtain(ctx context.Context, q request, staging string) (entry, error) {
	if q.url == nil {
		digest, err := Digest(q.local)
		return entry{src: q.local, record: record{Digest: digest}}, err
	}
	dest := q.downloadPath(c.Dir)
	have, ok := inspect(dest)
	if ok = ok && !q.refresh; ok {
		var err error
		if have.Digest == "" {
			if have.Digest, err = Digest(dest); err != nil {
				return entry{}, err
			}
		}
		if have.Verified || !q.requireDigest {
			return entry{src: dest, dest: dest, record: have}, nil
		}
	}

	published, err := c.publishedDigest(ctx, q.source)
	if err != nil && ok {
		return entry{}, fmt.Errorf("verify %s, which is cached unchecked: %w; to use it as it is, give its path", dest, err)
	} else if err != nil {
		return entry{}, fmt.Errorf("download %s: %w", q.origin(), err)
	}
	if ok && published == have.Digest {
		have.Verified = true
		return entry{src: dest, dest: dest, record: have}, nil
	}
	src := filepath.Join(staging, "download", q.fileName())
	if err := os.Mkdir(filepath.Dir(src), 0o755); err != nil {
		return entry{}, err
	}
	digest, err := c.download(ctx, q, published, src)
	if err != nil {
		return entry{}, fmt.Errorf("download %s: %w", q.origin(), err)
	}
	return entry{src: src, dest: dest, record: record{Digest: digest, Verified: published != ""}}, nil
}
