package binaries

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// newChooser is for a cluster with a scheduler and no controller manager, and a mirror that has nothing.
func newChooser(t *testing.T) Chooser {
	t.Helper()
	mirror := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(mirror.Close)
	return Chooser{
		Options: v1alpha1.KwokctlOptions{
			Runtime: config.Embedded, Components: []string{skew.KubeScheduler},
			KubeBinaryPrefix: mirror.URL + "/{version}", EtcdBinaryPrefix: mirror.URL,
		},
		DefaultCache: t.TempDir(),
		Console:      ui.NewConsole(ui.Streams{Out: io.Discard, Err: io.Discard}, os.Getenv),
	}
}

// stub writes a program that only tells its version.
func stub(t *testing.T, dir, name, release string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	testutil.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\necho Kubernetes "+release+"\n"), 0o755))
	return path
}

func summary(set skew.Set, component string) string {
	choice, _ := set.Get(component)
	return fmt.Sprint(choice.Label(), " ", choice.Source)
}

func storedAt(release, source, path string) skew.Set {
	return SetOf([]v1alpha1.Program{
		{Name: skew.Etcd, Version: "v3.6.0", Source: "linked"},
		{Name: skew.KubeApiserver, Version: release, Source: source, Path: path},
		{Name: skew.Kubelet, Version: release, Source: "simulated"},
		{Name: skew.Kubectl, Version: version.Kubernetes, Source: "linked"},
	})
}

func TestRenew(t *testing.T) {
	dir := t.TempDir()
	onDisk, replaced := stub(t, dir, skew.KubeApiserver, "v1.32.2"), stub(t, t.TempDir(), skew.KubeApiserver, "v1.33.0")
	for name, test := range map[string]struct{ runtime, release, source, path, want string }{
		"as it was":            {config.Embedded, version.Kubernetes, "linked", "", version.Kubernetes + " linked"},
		"another patch":        {config.Embedded, "v1.37.0", "linked", "", version.Kubernetes + " linked"},
		"emulated":             {config.Embedded, "v1.35.7", "linked", "", "v1.35 (emulated) emulated"},
		"still emulated":       {config.Embedded, "v1.34.0", "emulated", "", "v1.34 (emulated) emulated"},
		"past emulation":       {config.Embedded, "v1.32.0", "emulated", "", "v1.32.2 disk"},
		"the binary runtime":   {config.Binary, "v1.35.7", "linked", "", "v1.35.12 download"},
		"a later kwokctl's":    {config.Embedded, "v1.39.1", "linked", "", "v1.39.1 download"},
		"still on disk":        {config.Embedded, "v1.32.2", "disk", onDisk, "v1.32.2 disk"},
		"gone from the disk":   {config.Embedded, "v1.32.1", "disk", dir + "/gone", "v1.32.1 download"},
		"replaced on the disk": {config.Embedded, "v1.32.1", "disk", replaced, "v1.32.1 download"},
	} {
		t.Run(name, func(t *testing.T) {
			chooser := newChooser(t)
			chooser.LookOnly, chooser.Options.Runtime, chooser.Options.BinaryDirs = true, test.runtime, []string{dir + "/gone", dir}
			set, err := chooser.Renew(t.Context(), storedAt(test.release, test.source, test.path))
			testutil.NoError(t, err)
			got := []string{summary(set, skew.Etcd), summary(set, skew.KubeApiserver), summary(set, skew.Kubelet)}
			if diff := cmp.Diff([]string{version.Etcd + " linked", test.want, test.release + " simulated"}, got); diff != "" || len(set) != 4 {
				t.Errorf("%d components (-want +got):\n%s", len(set), diff)
			}
		})
	}
}

func TestRecheck(t *testing.T) {
	for answer, want := range map[string]string{"v1.34.1": "v1.34.1 named", "v0.0.0-master": "v1.33.4 named"} {
		path := stub(t, t.TempDir(), "server", answer)
		set, err := newChooser(t).Recheck(t.Context(), storedAt("v1.33.4", "named", path))
		if got := summary(set, skew.KubeApiserver); err != nil || got != want {
			t.Errorf("rebuilt as %s: got %s and %v, want %s", answer, got, err, want)
		}
	}
}

func TestFailedDownloadOffersWhatIsOffline(t *testing.T) {
	dir := t.TempDir()
	stub(t, dir, skew.KubeApiserver, "v1.30.2")
	stub(t, dir, skew.KubeScheduler, "v1.30.2")
	for asked, want := range map[string]string{
		"kube-apiserver=v1.31.0": "--kube-version 1.34 (emulated, in the embedded runtime), --kube-version v1.30.2 (disk).\nOr name a mirror with KWOK_KUBE_BINARY_PREFIX",
		"kube-scheduler=v1.36.1": "--component-version kube-scheduler=1.36 (emulated",
		"kubectl=v1.36.1":        "have: --component-version kubectl=" + version.Kubernetes + " (linked).",
		"etcd=v3.6.1":            "have: --component-version etcd=" + version.Etcd + " (linked).\nOr name a mirror with KWOK_ETCD_BINARY_PREFIX",
	} {
		t.Run(asked, func(t *testing.T) {
			chooser := newChooser(t)
			chooser.Options.ComponentVersions, chooser.Options.BinaryDirs = []string{asked}, []string{dir}
			set, err := chooser.Choose(t.Context())
			testutil.NoError(t, err)
			if _, err := chooser.Fetch(t.Context(), set); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q, got %v", want, err)
			}
		})
	}
}

func TestLookOnlyShowsNoCredentials(t *testing.T) {
	chooser := newChooser(t)
	mirror := strings.TrimSuffix(chooser.Options.KubeBinaryPrefix, "/{version}")
	secret := strings.Replace(mirror, "://", "://me:secret@", 1)
	chooser.LookOnly = true
	chooser.Options.KubeVersion, chooser.Options.KubeBinaryPrefix, chooser.Options.KubeSchedulerBinary = "v1.31.4", secret, secret+"/mine?token=secret"
	set, err := chooser.Choose(t.Context())
	testutil.NoError(t, err)
	got := chooser.Artifacts(set, []v1alpha1.Component{{Binary: secret + "/own"}}, "")
	if diff := cmp.Diff([]string{mirror + "/kube-apiserver", mirror + "/mine", mirror + "/own"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStoreKeepsOwnComponents(t *testing.T) {
	own := v1alpha1.Program{Name: "mine", Version: "any", Source: "named", Path: "/mine"}
	unknown := v1alpha1.Program{Name: skew.KubeScheduler, Source: "named", Path: "/scheduler"}
	etcd := v1alpha1.Program{Name: skew.Etcd, Version: "v3.6.0", Source: "disk", Path: "/etcd"}
	got := Store([]v1alpha1.Program{{Name: skew.Etcd}, own}, SetOf([]v1alpha1.Program{{Name: "mine"}, etcd, unknown}))
	if diff := cmp.Diff([]v1alpha1.Program{etcd, own, unknown}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
