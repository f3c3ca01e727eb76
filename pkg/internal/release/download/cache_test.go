package download

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"golang.org/x/sync/errgroup"
)

func TestFetchChecksDigests(t *testing.T) {
	archive := pack(t, ".tgz", packed{name: "d/p", content: "new"})
	for name, tc := range map[string]struct {
		files             map[string]string
		reference         string
		require, verified bool
		err               string
	}{
		"bare digest":      {files: map[string]string{"/p.sha256": sum("new")}, reference: "/p", require: true, verified: true},
		"from Windows":     {files: map[string]string{"/p.sha256": "\ufeff" + strings.ToUpper(sum("new")) + " *p\r\n"}, reference: "/p", verified: true},
		"none needed":      {files: map[string]string{}, reference: "/p"},
		"a page is none":   {files: map[string]string{"/p.sha256": "<html>"}, reference: "/p"},
		"none, but needed": {files: map[string]string{}, reference: "/p", require: true, err: "no SHA-256 digest is published"},
		"mismatch":         {files: map[string]string{"/p.sha256": sum("old")}, reference: "/p", err: "but the published digest is"},
		"no such file":     {files: map[string]string{}, reference: "/q", require: true, err: "404 Not Found"},
		"empty file":       {files: map[string]string{"/q": ""}, reference: "/q", err: "empty"},
		"listed":           {files: map[string]string{"/SHA256SUMS": sum("") + "  b.tgz\n" + sum(archive) + "  a.tgz\n"}, reference: "/a.tgz#p", require: true, verified: true},
		"Prometheus' list": {files: map[string]string{"/sha256sums.txt": sum(archive) + "  prometheus-1.tgz\n", "/prometheus-1.tgz": archive}, reference: "/prometheus-1.tgz#p", verified: true},
		"not listed":       {files: map[string]string{"/SHA256SUMS": sum(archive) + "  b.tgz\n"}, reference: "/a.tgz#p", require: true, err: "SHA256SUMS"},
		"listed otherwise": {files: map[string]string{"/SHA256SUMS": sum("") + "  a.tgz\n"}, reference: "/a.tgz#p", err: "but the published digest is"},
		"no such member":   {files: map[string]string{}, reference: "/a.tgz#q", err: "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.files["/p"], tc.files["/a.tgz"] = "new", archive
			site, cache := newSite(t, tc.files), Cache{Dir: t.TempDir()}
			reference := site.URL + tc.reference
			if path, ok := cache.Lookup(reference); ok {
				t.Fatalf("an empty cache has %s", path)
			}
			got, err := cache.Fetch(t.Context(), reference, tc.require)
			if tc.err != "" {
				testutil.WantError(t, err, tc.err)
				wantEntries(t, cache.Dir, 0)
				return
			}
			testutil.NoError(t, err)
			wantProgram(t, got.Path, "new")
			site.Close()
			again, err := cache.Fetch(t.Context(), reference, tc.require)
			testutil.NoError(t, err)
			if path, _ := cache.Lookup(reference); got.Verified != tc.verified || again != got || path != got.Path {
				t.Fatalf("got %v, offline %v, looked up %q; want verified = %t", got, again, path, tc.verified)
			}
		})
	}
}

func TestFetchDownloadsOnce(t *testing.T) {
	site, cache := newSite(t, map[string]string{"/v1/p": "new"}), Cache{Dir: t.TempDir()}
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			_, err := cache.Fetch(t.Context(), site.URL+"/v1/p", false)
			return err
		})
	}
	testutil.NoError(t, group.Wait())
	wantProgram(t, filepath.Join(cache.Dir, "http", site.Listener.Addr().String(), "v1", "p"), "new")
	wantEntries(t, cache.Dir, 1)
	if n := site.count("/v1/p"); n != 1 {
		t.Fatalf("%d downloads", n)
	}
}

func TestFetchOfAFileThatKwokCached(t *testing.T) {
	for left, downloads := range map[string]int{"new": 0, "cut short": 1} {
		t.Run(left, func(t *testing.T) {
			site, cache := newSite(t, map[string]string{"/p": "new", "/p.sha256": sum("new")}), Cache{Dir: t.TempDir()}
			path := write(t, filepath.Join(cache.Dir, "http", site.Listener.Addr().String(), "p"), left)
			for _, require := range []bool{false, true} {
				got, err := cache.Fetch(t.Context(), site.URL+"/p", require)
				if want := (Fetched{Path: path, Verified: require}); err != nil || got != want {
					t.Fatalf("got %v, %v; want %v", got, err, want)
				}
			}
			wantProgram(t, path, "new")
			if n := site.count("/p"); n != downloads {
				t.Fatalf("%d downloads, want %d", n, downloads)
			}
		})
	}
}

func TestFetchNoticesAChangedCache(t *testing.T) {
	for content, downloads := range map[string]int{"new": 1, "bad": 2} {
		t.Run(content, func(t *testing.T) {
			site, cache := newSite(t, map[string]string{"/p": "new", "/p.sha256": sum("new")}), Cache{Dir: t.TempDir()}
			got, err := cache.Fetch(t.Context(), site.URL+"/p", true)
			testutil.NoError(t, err)
			testutil.NoError(t, os.Chtimes(write(t, got.Path, content), time.Time{}, time.Unix(1, 0)))
			got, err = cache.Fetch(t.Context(), site.URL+"/p", true)
			testutil.NoError(t, err)
			wantProgram(t, got.Path, "new")
			if n := site.count("/p"); n != downloads || !got.Verified {
				t.Fatalf("got %v after %d downloads, want %d", got, n, downloads)
			}
		})
	}
}

func TestRefresh(t *testing.T) {
	archive := func(content string) string {
		return pack(t, ".zip", packed{name: "p", content: content}, packed{name: "q", content: content})
	}
	site, cache := newSite(t, map[string]string{"/a.zip": archive("old")}), Cache{Dir: t.TempDir()}
	fetch := func(member, want string) {
		t.Helper()
		got, err := cache.Fetch(t.Context(), site.URL+"/a.zip#"+member, false)
		testutil.NoError(t, err)
		wantProgram(t, got.Path, want)
	}
	fetch("p", "old")
	site.set("/a.zip", "half built")
	fetch("q", "old")
	_, err := cache.Refresh(t.Context(), site.URL+"/a.zip#p")
	testutil.WantError(t, err, "damaged")
	fetch("p", "old")

	site.set("/a.zip", archive("new"))
	_, err = cache.Refresh(t.Context(), site.URL+"/a.zip#p")
	testutil.NoError(t, err)
	site.Close()
	fetch("p", "new")
	fetch("q", "new")
}

func TestFailedTransfersLeaveNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		size            int
		hang, interrupt bool
		stall           time.Duration
		err             string
	}{
		"cut short":   {size: 10, err: "closed after 4 bytes"},
		"too large":   {size: MaxFileSize + 1, hang: true, err: "limit of 1024 MiB"},
		"stalled":     {size: 10, hang: true, stall: 100 * time.Millisecond, err: "sent nothing for 100ms"},
		"interrupted": {size: 10, hang: true, interrupt: true, err: "interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/p" {
					http.NotFound(w, r)
					return
				}
				w.Header().Set("Content-Length", strconv.Itoa(tc.size))
				_, _ = io.WriteString(w, "part")
				_ = http.NewResponseController(w).Flush()
				if tc.hang {
					<-r.Context().Done()
				}
			}))
			defer server.Close()
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			cache := Cache{Dir: t.TempDir(), stallTimeout: tc.stall, RetryDelay: time.Millisecond, Progress: func(name string, done, total int64) {
				if tc.interrupt && name == "p" && done == 4 && total == 10 {
					cancel(errors.New("interrupted"))
				}
			}}
			_, err := cache.Fetch(ctx, server.URL+"/p", false)
			testutil.WantError(t, err, tc.err)
			wantEntries(t, cache.Dir, 0)
		})
	}
}

func TestSecretsAreSentButNotShown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" || r.URL.Path != "/p" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, r.URL.RawQuery)
	}))
	defer server.Close()
	cache, base := Cache{Dir: t.TempDir()}, "http://secret:secret@"+server.Listener.Addr().String()
	for _, query := range []string{"secret=1", "secret=2"} {
		got, err := cache.Fetch(t.Context(), base+"/p?"+query, false)
		testutil.NoError(t, err)
		wantProgram(t, got.Path, query)
		if strings.Contains(got.Path, "secret") || filepath.Base(got.Path) != "p" {
			t.Errorf("path %s", got.Path)
		}
	}
	fails := func(reference string) {
		t.Helper()
		_, err := cache.Fetch(t.Context(), reference, true)
		if err == nil || strings.Contains(err.Error()+Redact(reference), "secret") {
			t.Errorf("%s, shown as %s: error = %v", reference, Redact(reference), err)
		}
	}
	fails(base + "/p?secret=1")
	fails(base + "/q?secret=1")
	fails(base + "/%zz?secret=1")
	fails("http://secret:secret#x@" + server.Listener.Addr().String() + "/p")
	server.Close()
	fails(base + "/q?secret=1")
}

func TestFetchLocal(t *testing.T) {
	dir, cache := t.TempDir(), Cache{Dir: t.TempDir()}
	program, plain := write(t, filepath.Join(dir, "build#1"), "new"), write(t, filepath.Join(dir, "plain"), "text")
	testutil.NoError(t, os.Chmod(plain, 0o644))
	if got, err := cache.Fetch(t.Context(), program, true); err != nil || got != (Fetched{Path: program}) {
		t.Fatalf("got %v, %v", got, err)
	}
	for reference, want := range map[string]string{plain: "chmod +x", dir: "is a directory", dir + "/none": "does not exist", dir + "/a.tgz#p": "does not exist"} {
		_, err := cache.Fetch(t.Context(), reference, false)
		testutil.WantError(t, err, want)
	}
	wantEntries(t, cache.Dir, 0)

	for _, content := range []string{"old", "new"} {
		archive := write(t, filepath.Join(dir, "a.tar"), pack(t, ".tar", packed{name: "p", content: content}))
		testutil.NoError(t, os.Chtimes(archive, time.Time{}, time.Unix(1, 0)))
		got, err := cache.Fetch(t.Context(), archive+"#p", false)
		testutil.NoError(t, err)
		wantProgram(t, got.Path, content)
	}
}

func TestUnverifiedFileIsNotTrustedOffline(t *testing.T) {
	site, cache := newSite(t, map[string]string{"/p": "new"}), Cache{Dir: t.TempDir()}
	got := testutil.Must(cache.Fetch(t.Context(), site.URL+"/p", false))(t)
	site.Close()
	_, err := cache.Fetch(t.Context(), site.URL+"/p", true)
	testutil.WantError(t, err, "is cached unchecked")
	wantProgram(t, got.Path, "new")
}

func TestFetchWaitsForAnotherDownload(t *testing.T) {
	site, cache := newSite(t, map[string]string{"/p": "new"}), Cache{Dir: t.TempDir()}
	dest := testutil.Must(parse(site.URL + "/p"))(t).downloadPath(cache.Dir)
	staging, done, err := cache.StagingDir(t.Context(), dest)
	testutil.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = cache.Fetch(ctx, site.URL+"/p", false)
	testutil.WantError(t, err, "wait for another download of p")
	done()

	// A killed download leaves its files, but no lock.
	write(t, filepath.Join(staging, "download", "p"), "partial")
	wantProgram(t, testutil.Must(cache.Fetch(t.Context(), site.URL+"/p", false))(t).Path, "new")
	wantEntries(t, cache.Dir, 1)
}

func TestUnusableCacheNamesTheVariable(t *testing.T) {
	cache := Cache{Dir: write(t, filepath.Join(t.TempDir(), "a file"), "")}
	_, err := cache.Fetch(t.Context(), newSite(t, nil).URL+"/p", false)
	testutil.WantError(t, err, "set KWOK_CACHE_DIR")
}
