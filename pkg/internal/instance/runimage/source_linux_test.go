package runimage

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// resolverOf runs every image from one source. It asks no engine.
func resolverOf(t *testing.T, source string) *Resolver {
	store := imagestore.Store{Cache: download.Cache{Dir: t.TempDir()}, Warn: func(string) {}}
	return NewResolver([]Rule{{Pattern: "*", Source: source}}, Options{Store: store})
}

func mustResolve(t *testing.T, resolver *Resolver) Image {
	t.Helper()
	return testutil.Must(resolver.Resolve(t.Context(), "any", corev1.PullIfNotPresent))(t)
}

// elfHeader is that of a static program for this machine, after a change.
func elfHeader(change func(*elf.Header64)) string {
	machine := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Entry: 1}
	change(&header)
	content, _ := binary.Append(nil, binary.LittleEndian, header) // It has a fixed size.
	return string(content)
}

func TestAProgramIsReadAtEachStart(t *testing.T) {
	path, program := filepath.Join(t.TempDir(), "manager"), elfHeader(func(*elf.Header64) {})
	writeFile(t, path, program+"1")
	resolver := resolverOf(t, path)
	first := mustResolve(t, resolver)
	if len(first.Mounts) != 1 || !first.Mounts[0].ReadOnly || first.Mounts[0].Target != "/usr/local/bin/manager" || first.Root != "" {
		t.Errorf("got %+v", first)
	}
	writeFile(t, path, program+"2")
	if got, want := mustResolve(t, resolver).ID, testutil.Must(download.Digest(path))(t); got != want || got == first.ID {
		t.Errorf("after a build the ID is %s, want %s", got, want)
	}
	testutil.NoError(t, os.Remove(path))
	_, err := resolver.Resolve(t.Context(), "any", corev1.PullIfNotPresent)
	testutil.WantError(t, err, path+" does not exist")
}

func TestWrongSourcesAreRefused(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"foreign":    elfHeader(func(h *elf.Header64) { h.Machine = uint16(elf.EM_S390) }),
		"library":    elfHeader(func(h *elf.Header64) { h.Entry = 0 }),
		"plain":      elfHeader(func(*elf.Header64) {}),
		"cut":        elf.ELFMAG,
		"macos":      "\xcf\xfa\xed\xfe",
		"script":     "#!/usr/bin/env python3\n",
		"text":       "kind: Pod\n",
		"home/files": "",
	} {
		writeFile(t, filepath.Join(dir, name), content)
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	testutil.NoError(t, errors.Join(os.Chmod(in("plain"), 0o644), os.Mkdir(in("empty"), 0o755), syscall.Mkfifo(in("pipe"), 0o600), os.Symlink("home", in("link"))))
	for name, want := range map[string]string{
		"absent": "build it first", "foreign": "GOARCH=" + runtime.GOARCH, "library": "is a library", "plain": "chmod +x", "cut": "build it again",
		"macos": "GOOS=linux", "script": "script for /usr/bin/env python3", "text": "neither a Linux program", "empty": "is empty",
		"pipe": "save it to a file", "home": "the cluster's keys", "link": "the cluster's keys",
	} {
		t.Run(name, func(t *testing.T) {
			private := in("link/.kwok/clusters/kwok")
			_, err := CheckPath(t.Context(), in(name), private)
			testutil.WantError(t, err, want)
			_, err = NewResolver([]Rule{{Pattern: "*", Source: in(name)}}, Options{Private: private}).Resolve(t.Context(), "any", corev1.PullAlways)
			testutil.WantError(t, err, want)
		})
	}
}

func TestADynamicProgramGetsOnlyWhatItLoads(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("this test needs a C compiler")
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "own.c"), `const char *word(void) { return "loaded"; }`)
	writeFile(t, filepath.Join(dir, "main.c"), "#include <stdio.h>\nconst char *word(void);\nint main(void) { return puts(word()) < 0; }")
	compile := exec.Command("sh", "-ec", `mkdir 'my libs'; cc -shared -fPIC -o 'my libs/libown.so' own.c; cc -o main main.c '-Lmy libs' -lown '-Wl,-rpath,$ORIGIN/my libs'`)
	compile.Dir = dir
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	resolver := resolverOf(t, filepath.Join(dir, "main"))
	image, root := mustResolve(t, resolver), t.TempDir()
	if len(image.Mounts) != 4 {
		t.Errorf("want the program, its loader and two libraries, got %+v", image.Mounts)
	}
	for _, mount := range image.Mounts {
		if !mount.ReadOnly {
			t.Errorf("%s can be written", mount.Source)
		}
		writeFile(t, filepath.Join(root, mount.Target), string(testutil.Must(os.ReadFile(mount.Source))(t)))
	}

	testutil.NoError(t, os.RemoveAll(filepath.Join(dir, "my libs")))
	_, err := resolver.Resolve(t.Context(), "any", corev1.PullIfNotPresent)
	testutil.WantError(t, err, "libown.so", "install the library")

	args := testutil.Must(image.Args(nil, nil))(t)
	command := &exec.Cmd{Path: args[0], Env: image.Env, Dir: "/", SysProcAttr: &syscall.SysProcAttr{
		Chroot: root, Cloneflags: syscall.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}}
	output, err := command.CombinedOutput()
	if errors.Is(err, os.ErrPermission) {
		t.Skip("user namespaces are closed here")
	}
	if err != nil || string(output) != "loaded\n" {
		t.Errorf("with only those files it prints %q: %v", output, err)
	}
}

// imageWith has one file, /version.
func imageWith(t *testing.T, version string) v1.Image {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "version"), version)
	layer := filepath.Join(t.TempDir(), "layer.tar")
	pack(t, dir, layer)
	config := v1.Config{Entrypoint: []string{"/entry"}, Cmd: []string{"cmd"}, Env: []string{"A=b"}, WorkingDir: "/work", User: "7:8", StopSignal: "SIGQUIT"}
	image := testutil.Must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config}))(t)
	return testutil.Must(mutate.AppendLayers(image, testutil.Must(tarball.LayerFromFile(layer))(t)))(t)
}

func pack(t *testing.T, dir, path string) {
	t.Helper()
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	testutil.NoError(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	writeFile(t, path, content.String())
}

func wantVersion(t *testing.T, image Image, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(image.Root, "version")); string(got) != want {
		t.Errorf("the image has the version %q (%v), want %q", got, err, want)
	}
}

// writeLayout nests the image in an index beside one of another platform, as buildx does.
func writeLayout(t *testing.T, dir string, image v1.Image) {
	t.Helper()
	platforms := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: empty.Image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}}},
		mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: runtime.GOARCH}}})
	testutil.Must(layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: platforms})))(t)
}

func writeOCI(t *testing.T, path string, image v1.Image) {
	t.Helper()
	dir := t.TempDir()
	writeLayout(t, dir, image)
	pack(t, dir, path)
}

func writeDocker(t *testing.T, path string, images ...v1.Image) {
	t.Helper()
	tags := map[name.Tag]v1.Image{}
	for i, image := range images {
		tags[testutil.Must(name.NewTag("saved:"+strings.Repeat("v", i+1)))(t)] = image
	}
	var content bytes.Buffer
	testutil.NoError(t, tarball.MultiWrite(tags, &content))
	writeFile(t, path, content.String())
}

func TestArchives(t *testing.T) {
	docker := func(t *testing.T, path string, image v1.Image) { writeDocker(t, path, image, image) }
	for name, write := range map[string]func(*testing.T, string, v1.Image){
		"Docker": docker, "OCI": writeOCI, "layout": writeLayout,
		"gzipped": func(t *testing.T, path string, image v1.Image) {
			docker(t, path, image)
			var content bytes.Buffer
			zipper := gzip.NewWriter(&content)
			testutil.Must(zipper.Write(testutil.Must(os.ReadFile(path))(t)))(t)
			testutil.NoError(t, zipper.Close())
			writeFile(t, path, content.String())
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "saved")
			resolver := resolverOf(t, path)
			for _, version := range []string{"one", "the second"} {
				saved := imageWith(t, version)
				write(t, path, saved)
				image := mustResolve(t, resolver)
				wantVersion(t, image, version)
				uid, gid, _, _ := image.User()
				if args, _ := image.Args(nil, nil); strings.Join(args, " ") != "/entry cmd" || image.ID != testutil.Must(saved.ConfigName())(t).String() ||
					len(image.Env) != 2 || image.WorkingDir != "/work" || image.StopSignal != "SIGQUIT" || uid != 7 || gid != 8 {
					t.Errorf("got %+v", image)
				}
				testutil.NoError(t, os.RemoveAll(filepath.Dir(image.Root)))
				wantVersion(t, mustResolve(t, resolver), version)
			}
		})
	}
}

func TestWrongArchivesAreRefused(t *testing.T) {
	for want, write := range map[string]func(path string){
		"holds 2 images": func(path string) { writeDocker(t, path, imageWith(t, "a"), imageWith(t, "b")) },
		"holds no image": func(path string) {
			dir := t.TempDir()
			writeFile(t, filepath.Join(dir, "bin", "sh"), "")
			pack(t, dir, path)
		},
		"--platform linux/": func(path string) { writeOCI(t, path, empty.Image) },
		"save the image again": func(path string) {
			writeDocker(t, path, imageWith(t, "a"))
			testutil.NoError(t, os.Truncate(path, 600))
		},
	} {
		path := filepath.Join(t.TempDir(), "saved.tar")
		write(path)
		_, err := resolverOf(t, path).Resolve(t.Context(), "any", corev1.PullIfNotPresent)
		testutil.WantError(t, err, path, want)
	}
}
