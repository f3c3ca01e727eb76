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
	// MaxUnpackedSize is the most bytes that a tar archive may hold.
	MaxUnpackedSize = 4 << 30
	// MaxMembers is the most entries that an archive may have.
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
	// RetryDelay is about the wait before the first retry. Zero means the default.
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

// request is one call's demands on a source.
type request struct {
	source
	requireDigest, refresh bool
	// release is what the program must prove to be, or nil.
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
	home, err := q.programPath(c.Dir)
	if err != nil {
		return Fetched{}, err
	}
	locked := home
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
		return Fetched{Path: home}, nil
	}

	if r, ok := c.cached(q.source, home); ok && q.isMetBy(r) {
		return Fetched{Path: home, Verified: r.Verified}, nil
	}
	stage, done, err := c.Stage(ctx, locked)
	if err != nil {
		return Fetched{}, err
	}
	defer done()
	r, ok := c.cached(q.source, home)
	if !ok || !q.isMetBy(r) {
		if r, err = c.install(ctx, q, stage, home); err != nil {
			return Fetched{}, err
		}
	}
	return Fetched{Path: home, Verified: r.Verified}, nil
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

// install prepares everything in stage, and changes the cache only when all checks have passed.
func (c Cache) install(ctx context.Context, q request, stage, home string) (record, error) {
	file, err := c.obtain(ctx, q, stage)
	if err != nil {
		return record{}, err
	}
	program := file
	if q.member != "" {
		program = entry{
			at:     filepath.Join(stage, "member", filepath.Base(home)),
			home:   home,
			record: record{Verified: file.Verified, Archive: file.Digest},
		}
		if err := os.Mkdir(filepath.Dir(program.at), 0o755); err != nil {
			return record{}, err
		}
		if program.Digest, err = extract(ctx, file.at, q.member, program.at); err != nil {
			return record{}, fmt.Errorf("extract %s from %s: %w", q.member, q.origin(), err)
		}
	} else if err := os.Chmod(program.at, 0o755); err != nil {
		return record{}, err
	}

	if q.release != nil {
		if err := q.checkRelease(ctx, program.at); err != nil {
			return record{}, err
		}
		program.Release = q.release
	} else if before := readRecord(home); before.Digest == program.Digest {
		program.Release = before.Release
	}

	if q.url != nil && q.member != "" {
		if err := file.commit(stage); err != nil {
			return record{}, err
		}
	}
	return program.record, program.commit(stage)
}

// obtain returns the file that the request names, the archive if it names a member.
func (c Cache) obtain(ctx context.Context, q request, stage string) (entry, error) {
	if q.url == nil {
		digest, err := Digest(q.local)
		return entry{at: q.local, record: record{Digest: digest}}, err
	}
	home := q.downloadPath(c.Dir)
	have, ok := inspect(home)
	if ok = ok && !q.refresh; ok {
		var err error
		if have.Digest == "" {
			if have.Digest, err = Digest(home); err != nil {
				return entry{}, err
			}
		}
		if have.Verified || !q.requireDigest {
			return entry{at: home, home: home, record: have}, nil
		}
	}

	published, err := c.publishedDigest(ctx, q.source)
	if err != nil && ok {
		return entry{}, fmt.Errorf("verify %s, which is cached unchecked: %w; to use it as it is, give its path", home, err)
	} else if err != nil {
		return entry{}, fmt.Errorf("download %s: %w", q.origin(), err)
	}
	if ok && published == have.Digest {
		have.Verified = true
		return entry{at: home, home: home, record: have}, nil
	}
	at := filepath.Join(stage, "download", q.fileName())
	if err := os.Mkdir(filepath.Dir(at), 0o755); err != nil {
		return entry{}, err
	}
	digest, err := c.download(ctx, q, published, at)
	if err != nil {
		return entry{}, fmt.Errorf("download %s: %w", q.origin(), err)
	}
	return entry{at: at, home: home, record: record{Digest: digest, Verified: published != ""}}, nil
}
