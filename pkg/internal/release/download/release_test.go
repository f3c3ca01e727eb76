package download

import (
	"os"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/Masterminds/semver/v3"
)

func TestFetchRelease(t *testing.T) {
	program := prints("Kubernetes v1.33.4")
	files := map[string]string{"/v1.31.0/kube-scheduler": prints("hello")}
	for _, dir := range []string{"/v1.33.4", "/v1.34.3", "/plugin"} {
		files[dir+"/kube-scheduler"], files[dir+"/kube-scheduler.sha256"] = program, sum(program)
	}
	files["/v1.31.0/kube-scheduler.sha256"] = sum(prints("hello"))
	site, cache := newSite(t, files), Cache{Dir: t.TempDir()}
	fetch := func(prefix, version string) (Fetched, error) {
		return cache.FetchRelease(t.Context(), Mirrors{KubePrefix: site.URL + prefix}, "kube-scheduler", semver.MustParse(version))
	}
	releases := func(want int) []Found {
		t.Helper()
		found, err := cache.Releases(t.Context())
		if err != nil || len(found) != want {
			t.Fatalf("releases %v, %v; want %d", found, err, want)
		}
		return found
	}

	_, err := fetch("/{version}", "1.34.3")
	testutil.WantError(t, err, "is kube-scheduler v1.33.4, not v1.34.3")
	_, err = fetch("/{version}", "1.31.0")
	testutil.WantError(t, err, "does not tell its version")
	wantEntries(t, cache.Dir, 0)
	_, err = cache.Fetch(t.Context(), site.URL+"/plugin/kube-scheduler", true)
	testutil.NoError(t, err)
	releases(0)

	got, err := fetch("/{version}", "1.33.4")
	testutil.NoError(t, err)
	_, err = cache.Refresh(t.Context(), site.URL+"/v1.33.4/kube-scheduler")
	testutil.NoError(t, err)
	site.Close()
	_, err = fetch("/v1.33.4", "1.34.3")
	testutil.WantError(t, err, "not v1.34.3")
	if again, err := fetch("/{version}", "1.33.4"); err != nil || again != got || !got.Verified {
		t.Fatalf("got %v, then %v, %v", got, again, err)
	}
	found := releases(1)[0]
	wantVersion(t, found.Version, "1.33.4")
	if found.Component != "kube-scheduler" || found.Path != got.Path {
		t.Fatalf("found %v", found)
	}

	write(t, got.Path, "changed")
	releases(0)
	testutil.NoError(t, os.RemoveAll(cache.Dir))
	releases(0)
}

func TestUnpublishedReleasesAreNamed(t *testing.T) {
	for _, test := range []struct{ component, version, goos, goarch, want string }{
		{"etcd", "3.5.4", "darwin", "arm64", "releases begin at v3.5.5"},
		{"etcd", "3.4.45", "darwin", "arm64", "releases begin at v3.5.5"},
		{"etcd", "3.5.5", "darwin", "arm64", ""},
		{"etcd", "3.5.4", "darwin", "amd64", ""},
		{"etcd", "3.4.45", "linux", "arm64", ""},
		{"kube-apiserver", "1.38.0-rc.0", "darwin", "amd64", "published only for Linux"},
		{"kube-apiserver", "1.38.0-rc.0", "linux", "amd64", ""},
		{"kube-apiserver", "1.36.0", "darwin", "arm64", ""},
		{"kubectl", "1.38.0-rc.0", "darwin", "arm64", ""},
	} {
		version := semver.MustParse(test.version)
		if err := (Mirrors{}).CheckPublished(test.component, version, test.goos, test.goarch); test.want == "" {
			testutil.NoError(t, err)
		} else {
			testutil.WantError(t, err, test.want)
		}
		testutil.NoError(t, Mirrors{KubePrefix: "/mirror", EtcdPrefix: "/mirror"}.CheckPublished(test.component, version, test.goos, test.goarch))
	}
}

func TestOldEtcdIsAllowedOnARM(t *testing.T) {
	for _, version := range []*semver.Version{nil, semver.MustParse("3.4.45")} {
		if got := EtcdEnv(version, "arm64"); len(got) != 1 || got[0] != "ETCD_UNSUPPORTED_ARCH=arm64" {
			t.Errorf("%v: got %q", version, got)
		}
	}
	if got := append(EtcdEnv(semver.MustParse("3.5.0"), "arm64"), EtcdEnv(nil, "amd64")...); got != nil {
		t.Errorf("got %q where etcd needs nothing", got)
	}
}
