package download

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// site is a download site on loopback.
type site struct {
	*httptest.Server
	mutex sync.Mutex
	files map[string]string
	hits  map[string]int
}

func newSite(t *testing.T, files map[string]string) *site {
	s := &site{files: files, hits: map[string]int{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.hits[r.URL.RequestURI()]++
		content, ok := s.files[r.URL.RequestURI()]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, content)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) set(path, content string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.files[path] = content
}

func (s *site) count(path string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.hits[path]
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// prints returns a program that prints the text.
func prints(text string) string { return "#!/bin/sh\necho '" + text + "'\n" }

func write(t *testing.T, path, content string) string {
	t.Helper()
	testutil.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testutil.NoError(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func wantProgram(t *testing.T, path, want string) {
	t.Helper()
	testutil.NoError(t, checkExecutable(path))
	got, err := os.ReadFile(path)
	testutil.NoError(t, err)
	if string(got) != want {
		t.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func wantEntries(t *testing.T, dir string, want int) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testutil.NoError(t, err)
	if len(entries) != want {
		t.Fatalf("%s has %v, want %d entries", dir, entries, want)
	}
}

type packed struct {
	name, content, link string
	kind                byte
}

// pack returns an archive of the kind that the name says.
func pack(t *testing.T, name string, files ...packed) string {
	t.Helper()
	var buffer bytes.Buffer
	if strings.HasSuffix(name, ".zip") {
		archive := zip.NewWriter(&buffer)
		for _, f := range files {
			w, err := archive.Create(f.name)
			testutil.NoError(t, err)
			_, err = io.WriteString(w, f.content)
			testutil.NoError(t, err)
		}
		testutil.NoError(t, archive.Close())
		return buffer.String()
	}
	archive := tar.NewWriter(&buffer)
	for _, f := range files {
		testutil.NoError(t, archive.WriteHeader(&tar.Header{Name: f.name, Size: int64(len(f.content)), Typeflag: f.kind, Linkname: f.link}))
		_, err := io.WriteString(archive, f.content)
		testutil.NoError(t, err)
	}
	testutil.NoError(t, archive.Close())
	if strings.HasSuffix(name, ".tar") {
		return buffer.String()
	}
	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	_, err := buffer.WriteTo(compressor)
	testutil.NoError(t, err)
	testutil.NoError(t, compressor.Close())
	return compressed.String()
}
