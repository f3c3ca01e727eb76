//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"k8s.io/client-go/util/keyutil"
)

const (
	// releasesVariable names the directory that .ci/kubernetes-releases fills.
	releasesVariable = "KWOKCTL_TEST_RELEASES"
	// prometheusVariable names the program that .ci/prometheus installs.
	prometheusVariable = "KWOKCTL_TEST_PROMETHEUS"
)

// condition answers [releases], [prometheus] and [helm]. CI must run the scripts that need them.
func condition(name string) (bool, error) {
	if name == "container" {
		return false, nil // TestScriptsOverPodman overrides this.
	}
	need, known := map[string]struct{ variable, script string }{
		"releases": {releasesVariable, "kubernetes-releases"}, "prometheus": {prometheusVariable, "prometheus"}, "helm": {helmVariable, "helm"},
	}[name]
	switch {
	case !known:
		return false, fmt.Errorf("unknown condition %q", name)
	case os.Getenv(need.variable) == "" && os.Getenv("CI") != "":
		return false, fmt.Errorf("under CI, real programs must be tested: export %s=$(.ci/%s)", need.variable, need.script)
	}
	return os.Getenv(need.variable) != "", nil
}

// mirror is a stub of the release sites, so that no script reaches the real ones.
func (s *script) mirror([]string) {
	root := s.ts.MkAbs("mirror")
	s.ts.Check(os.MkdirAll(root, 0o755))
	requests, err := os.Create(s.ts.MkAbs("requests"))
	s.ts.Check(err)
	var writing sync.Mutex
	files := http.FileServer(http.Dir(root))
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		writing.Lock()
		_, _ = fmt.Fprintln(requests, request.URL.Path)
		writing.Unlock()
		files.ServeHTTP(response, request)
	}))
	s.ts.Defer(func() {
		server.Close()
		_ = requests.Close()
	})
	s.ts.Setenv("MIRROR", server.URL)
	s.ts.Setenv("PLATFORM", runtime.GOOS+"-"+runtime.GOARCH)
	s.ts.Setenv("KWOK_KUBE_BINARY_PREFIX", server.URL+"/{version}")
	s.ts.Setenv("KWOK_ETCD_BINARY_PREFIX", server.URL+"/etcd")
}

func (s *script) sum(path string) string {
	file, err := os.Open(s.ts.MkAbs(path))
	s.ts.Check(err)
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	s.ts.Check(err)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (s *script) digest(args []string) { s.ts.Setenv(args[0], s.sum(args[1])) }

func (s *script) publish(args []string) {
	for _, file := range args[1:] {
		path := s.ts.MkAbs(filepath.Join("mirror", args[0], filepath.Base(file)))
		s.ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
		s.ts.Check(os.Symlink(s.ts.MkAbs(file), path))
		s.ts.Check(os.WriteFile(path+".sha256", []byte(s.sum(file)), 0o644))
	}
}

func (s *script) stub(args []string) {
	for _, file := range args[1:] {
		path := s.ts.MkAbs(file)
		s.ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
		text := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] && echo '%s' && exit\necho 'only a stub' >&2\nexit 3\n", args[0])
		s.ts.Check(os.WriteFile(path, []byte(text), 0o755))
	}
}

func (s *script) keyPair(args []string) {
	_, _, err := keyutil.LoadOrGenerateKeyFile(s.ts.MkAbs(args[0]))
	s.ts.Check(err)
}

func (s *script) replace(args []string) {
	pattern, text := s.pattern(args[1]), s.ts.ReadFile(args[0])
	if !pattern.MatchString(text) {
		s.ts.Fatalf("%s has no match for %#q", args[0], args[1])
	}
	s.ts.Check(os.WriteFile(s.ts.MkAbs(args[0]), []byte(pattern.ReplaceAllString(text, args[2])), 0o600))
}
