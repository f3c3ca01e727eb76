package container

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

func TestDynamicBinaryNeedsARelease(t *testing.T) {
	const dynamic = "/bin/sh"
	if static, _ := isStatic(dynamic); static {
		t.Skip(dynamic + " is static")
	}
	for version, released := range map[string]bool{
		"v1.2.3": true, "v1.2.3-rc.1": true,
		"v0.0.0-dev": false, "v1.2.3-4-gabcdef0": false, "v1.2.4-0.20260101000000-abcdef012345": false, "v1.2.3+dirty": false,
	} {
		box, err := Plan("podman", "/clusters/a", Binary{Path: dynamic, Version: version})
		if released && (err != nil || box.IsBuilt() || box.Image != releasedImage+":"+version) {
			t.Errorf("%s: got %q, %v", version, box.Image, err)
		}
		if !released && (err == nil || !strings.Contains(err.Error(), "CGO_ENABLED=0")) {
			t.Errorf("%s: want a refusal with the hint, got %v", version, err)
		}
	}
}

func TestMissingEngineLeavesNoRecord(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	box := Container{Engine: "docker", dir: workdir.Dir(t.TempDir())}
	if err := box.Prepare(t.Context(), Binary{}, ""); err == nil || !strings.Contains(err.Error(), "docker, which is not on PATH") {
		t.Errorf("got %v", err)
	}
	if _, err := Open(box.dir); !os.IsNotExist(err) {
		t.Errorf("a delete would now need docker: %v", err)
	}
}

func TestMounts(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	testutil.NoError(t, err)
	at := func(path string) string { return filepath.Join(root, path) }
	for _, file := range []string{"work/clusters/a/key", "bin/script", "tokens.csv", "volume/file", "volume-2/file"} {
		testutil.NoError(t, os.MkdirAll(filepath.Dir(at(file)), 0o700))
		testutil.NoError(t, os.WriteFile(at(file), []byte("#!/bin/sh\n"), 0o600))
	}
	dir := workdir.Dir(at("work/clusters/a"))
	for name, test := range map[string]struct {
		component plan.Component
		volumes   []v1alpha1.Volume
		want      []Mount
		system    bool
	}{
		"nothing to mount": {component: plan.Component{Args: []string{"--key=" + dir.Path("key"), "--prefix=/", "--in=/dev/null", "--to=" + at("absent"), "--over=/usr/local"}}},
		"an argument":      {component: plan.Component{Args: []string{"--tokens=" + at("tokens.csv")}}, want: []Mount{{at("tokens.csv"), true}}},
		"a script":         {component: plan.Component{Path: at("bin/script"), Env: []string{"PATH=/usr/bin"}}, want: []Mount{{at("bin"), false}}, system: true},
		"a read-only volume": {
			component: plan.Component{Args: []string{at("volume/file"), at("volume-2/file")}},
			volumes:   []v1alpha1.Volume{{HostPath: at("volume"), ReadOnly: true}},
			want:      []Mount{{at("volume"), false}, {at("volume-2/file"), true}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			stored := &v1alpha1.KwokctlConfiguration{ComponentsPatches: []v1alpha1.ComponentPatch{{ExtraVolumes: test.volumes}}}
			got := Mounts(dir, stored, &plan.Plan{Components: []plan.Component{test.component}})
			if system := slices.Contains(got, Mount{Path: "/usr/bin"}); system != test.system {
				t.Errorf("the host's programs are mounted: %t", system)
			}
			got = slices.DeleteFunc(got, func(m Mount) bool { return !m.Writable && slices.Contains(systemPaths(), m.Path) })
			if diff := cmp.Diff(append(test.want, Mount{string(dir), true}), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestVolumesHideNothing(t *testing.T) {
	planned := &plan.Plan{Components: []plan.Component{
		{Mounts: []v1alpha1.Volume{
			{HostPath: "/host/a", MountPath: "/etc/alone", ReadOnly: true}, {HostPath: "/host/a", MountPath: "/shared", ReadOnly: true},
			{HostPath: "/host/a", MountPath: "/disputed"}, {HostPath: "/host/a", MountPath: "/host/a"}, {HostPath: "/host/a", MountPath: "/host/a/in"},
			{HostPath: "/host/a", MountPath: "/usr/local"}, {HostPath: "/host/a", MountPath: "/tmp"}, {HostPath: "/host/a", MountPath: "/work"},
		}},
		{Mounts: []v1alpha1.Volume{{HostPath: "/host/a", MountPath: "/shared"}, {HostPath: "/host/b", MountPath: "/disputed"}}},
	}}
	got := Volumes(planned, []Mount{{"/host/a", true}, {"/work/clusters/a", true}})
	if diff := cmp.Diff([]Volume{{Mount{"/host/a", false}, "/etc/alone"}, {Mount{"/host/a", true}, "/shared"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestHostRootsAreMountedUnlessTheUserHasOwn(t *testing.T) {
	bundle, err := filepath.EvalSymlinks(t.TempDir())
	testutil.NoError(t, err)
	bundles := []string{filepath.Join(bundle, "absent"), bundle}
	if diff := cmp.Diff([]Volume{{Mount{Path: bundle}, rootsFile}}, withRoots(nil, nil, bundles)); diff != "" {
		t.Error(diff)
	}
	own := []Volume{{Mount{Path: "/mine"}, "/etc/ssl/certs"}}
	if diff := cmp.Diff(own, withRoots(own, nil, bundles)); diff != "" {
		t.Error(diff)
	}
}

func TestMountOptionKeepsAPathWhole(t *testing.T) {
	if got, want := (Mount{Path: `/a,b: "c"`}).option(`/a,b: "c"`), `type=bind,"source=/a,b: ""c""","target=/a,b: ""c""",readonly`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNerdctlMountsAreNotCSV(t *testing.T) {
	spec := Spec{Mounts: []Mount{{`/a,"b"`, true}}, Volumes: []Volume{{Mount{Path: "/c"}, "/d,e"}}}
	box := Container{Engine: "nerdctl"}
	if got, want := strings.Join(box.Command(spec), " "), ` --volume=/a,"b":/a,"b" --volume=/c:/d,e:ro `; !strings.Contains(got, want) || box.Engine.checkMounts(spec) != nil {
		t.Errorf("got %s, want it to be allowed and to have %s", got, want)
	}
	spec.Volumes[0].At = "/d:e"
	if err := box.Engine.checkMounts(spec); err == nil || !strings.Contains(err.Error(), "/d:e, as the path has a colon") {
		t.Errorf("got %v", err)
	}
	if err := Engine("podman").checkMounts(spec); err != nil {
		t.Error(err)
	}
}

func TestOnlyBoundListenersAreOpened(t *testing.T) {
	planned := &plan.Plan{ControlAddress: "0.0.0.0:1", Components: []plan.Component{
		{Name: "kube-apiserver", Listeners: daemonapi.Listeners{{Address: "127.0.0.1:2"}}},
		{Name: "prometheus", Listeners: daemonapi.Listeners{{Address: "127.0.0.1:3"}}},
	}}
	got := Tunnelled(v1alpha1.KwokctlOptions{BindAddress: "0.0.0.0"}, planned, Ports{Ports: plan.Ports{Daemon: 1, Prometheus: 3}})
	if diff := cmp.Diff(map[string]string{"127.0.0.1:1": "0.0.0.0:1", "127.0.0.1:3": "127.0.0.1:3"}, got); diff != "" {
		t.Error(diff)
	}
}
