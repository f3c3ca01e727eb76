package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRootIsNeverChanged(t *testing.T) {
	forEachUser(t, func(t *testing.T, spec ContainerSpec) {
		dir := filepath.Join(t.TempDir(), "odd,name:here")
		pod := newPod(t, newSupervisorIn(t, dir))
		spec.Root = files(t, map[string]string{"etc/changed": "old", "etc/removed": ""})
		c := run(t, pod, spec)
		c.want("ok", "write", "/etc/changed", "new")
		c.want("ok", "remove", "/etc/removed")
		c.want("ok", "write", "/tmp/file", "")
		c.want("new", "cat", "/etc/changed")
		c.want("ok", "lock", "/etc")
		run(t, pod, spec).want("old", "cat", "/etc/changed")
		wantEntries(t, spec.Root, "etc")
		wantEntries(t, spec.Root+"/etc", "changed removed")

		check(t, c.Signal(unix.SIGKILL))
		<-c.Done()
		if layers := must(filepath.Glob(dir + "/*/container*"))(t); len(layers) != 1 {
			t.Errorf("one container runs, and the layers are %v", layers)
		}
		check(t, pod.Close())
		wantEntries(t, dir, "")
	})
}

func TestReadOnlyMountsStayReadOnly(t *testing.T) {
	forEachUser(t, func(t *testing.T, spec ContainerSpec) {
		data, writable := t.TempDir(), t.TempDir()
		spec.ReadOnlyRoot = true
		spec.Mounts = []Mount{{Source: writable, Target: "/data/inner"}, {Source: data, Target: "/data/", ReadOnly: true}}
		c := run(t, newPod(t, newSupervisor(t)), spec)
		for _, call := range []string{"remount", "setattr", "unmount", "unshare"} {
			c.want("operation not permitted", "call", call)
		}
		c.wantPart("read-only file system", "write", "/data/file", "")
		c.wantPart("read-only file system", "write", "/file", "")
		c.want("ok", "write", "/data/inner/file", "")
		wantEntries(t, writable, "file")
	})
}

func TestRootOfAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files to another user")
	}
	root := files(t, map[string]string{"etc/file": "content"})
	for _, name := range []string{".", "etc", "etc/file"} {
		check(t, os.Chown(filepath.Join(root, name), 1234, 1234))
	}
	c := run(t, newPod(t, newSupervisor(t)), ContainerSpec{Root: root, Mounts: []Mount{{Source: t.TempDir(), Target: "/etc/volume"}}})
	c.want("ok", "write", "/etc/new", "")
	c.want("file new volume", "ls", "/etc")
	wantEntries(t, root+"/etc", "file")
}

func TestMountTargetsStayInTheRoot(t *testing.T) {
	outside := t.TempDir()
	root := files(t, map[string]string{
		"absolute": "->" + outside, "relative": "->../../../../../../../.." + outside, "etc/resolv.conf": "->../run/missing/resolv.conf",
	})
	volume, source := files(t, map[string]string{"link": "->" + outside}), files(t, map[string]string{"file": "content"})
	c := run(t, newPod(t, newSupervisor(t)), ContainerSpec{Root: root, Command: Command{Dir: "/volume/link/work"}, Mounts: []Mount{
		{Source: source, Target: "/absolute/a"},
		{Source: source, Target: "/relative/b"},
		{Source: volume, Target: "/volume"},
		{Source: source, Target: "/volume/link/c"},
		{Source: source, SubPath: "file", Target: "/etc/resolv.conf"},
	}})
	c.want("a b c work", "ls", outside)
	c.want("content", "cat", "/relative/c/file")
	c.want("content", "cat", "/etc/resolv.conf")
	wantEntries(t, outside, "")
}

func TestSubPathStaysInTheSource(t *testing.T) {
	pod := newPod(t, newSupervisor(t))
	outside := t.TempDir()
	volume := files(t, map[string]string{
		"..1/key": "value", "..data": "->..1", "key": "->..data/key", "absolute": "->" + outside, "relative": "->../" + filepath.Base(outside),
	})
	c := run(t, pod, ContainerSpec{Mounts: []Mount{{Source: volume, SubPath: "key", Target: "/key"}, {Source: volume, SubPath: "new/dir", Target: "/dir"}}})
	c.want("value", "cat", "/key")
	c.want("ok", "write", "/dir/file", "")
	wantEntries(t, volume+"/new/dir", "file")
	for _, subPath := range []string{"absolute", "absolute/new", "relative", "relative/new", "..", outside} {
		_, err := pod.Run(withTool(ContainerSpec{Mounts: []Mount{{Source: volume, SubPath: subPath, Target: "/data"}}}, "wait"))
		wantError(t, err, "leads outside the volume")
	}
	wantEntries(t, outside, "")
}

func TestMountsFollowTheHost(t *testing.T) {
	volume := t.TempDir()
	c := run(t, newPod(t, newSupervisor(t)), ContainerSpec{Mounts: []Mount{{Source: volume, Target: "/data", ReadOnly: true}}})
	check(t, os.WriteFile(filepath.Join(volume, "file"), []byte("edited"), 0o600))
	c.want("edited", "cat", "/data/file")
}

func TestMemoryIsSharedInAPod(t *testing.T) {
	s := newSupervisor(t)
	pod := newPod(t, s)
	spec := ContainerSpec{Mounts: []Mount{{Source: "cache", InMemory: true, Target: "/cache"}, {Source: "other", InMemory: true, Target: "/other"}}}
	first := run(t, pod, spec)
	first.want("ok", "write", "/cache/a", "")
	first.want("ok", "write", "/dev/shm/b", "")
	check(t, first.Signal(unix.SIGKILL))
	<-first.Done()

	spec.User = 5
	second, stranger := run(t, pod, spec), run(t, newPod(t, s), spec)
	second.want("a", "ls", "/cache")
	second.want("b", "ls", "/dev/shm")
	second.want("", "ls", "/other")
	stranger.want("", "ls", "/cache")
	stranger.want("", "ls", "/dev/shm")
}
