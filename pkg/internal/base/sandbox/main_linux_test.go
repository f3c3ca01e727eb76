package sandbox

import (
	"bufio"
	"debug/elf"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// tool is where containers have the test binary, which then runs one of the commands of tool_linux_test.go.
const tool = "/bin/tool"

func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case Name:
		os.Exit(Main())
	case filepath.Base(tool):
		runTool(os.Args[1], os.Args[2:])
		// With -race, os.Exit would wait for a second.
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func needSandboxes(t *testing.T) {
	t.Helper()
	if err := Check(); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

func newSupervisor(t *testing.T) *Supervisor {
	t.Helper()
	return newSupervisorIn(t, t.TempDir())
}

func newSupervisorIn(t *testing.T, dir string) *Supervisor {
	t.Helper()
	needSandboxes(t)
	s := must(Start(t.Context(), Options{Dir: dir, Log: t.Output()}))(t)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func newPod(t *testing.T, s *Supervisor, addresses ...string) *Pod {
	t.Helper()
	spec := PodSpec{Hostname: "web"}
	for _, address := range addresses {
		spec.Addresses = append(spec.Addresses, netip.MustParseAddr(address))
	}
	return must(s.NewPod(spec))(t)
}

// withTool adds the test binary to a container, and the host's libraries if it needs them, as with -race.
func withTool(spec ContainerSpec, args ...string) ContainerSpec {
	self, _ := os.Executable()
	spec.Mounts = append([]Mount{{Source: self, Target: tool, ReadOnly: true}}, spec.Mounts...)
	if file, err := elf.Open(self); err == nil {
		for _, dir := range []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64"} {
			if _, err := os.Stat(dir); err == nil && file.Section(".interp") != nil {
				spec.Mounts = append(spec.Mounts, Mount{Source: dir, Target: dir, ReadOnly: true})
			}
		}
		_ = file.Close()
	}
	if len(args) > 0 {
		spec.Command.Args = append([]string{tool}, args...)
	}
	return spec
}

// running is a container whose first process has said that it is ready.
type running struct {
	*Container
	t      *testing.T
	output *bufio.Reader
}

// run starts a container that waits, or runs the tool with args until it prints a line.
func run(t *testing.T, pod *Pod, spec ContainerSpec, args ...string) running {
	t.Helper()
	if len(args) == 0 {
		args = []string{"wait"}
	}
	output, stdout, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { closeAll(output) })
	spec.Command.Stdout = stdout
	container, err := pod.Run(withTool(spec, args...))
	closeAll(stdout)
	check(t, err)
	c := running{container, t, bufio.NewReader(output)}
	if line, err := c.output.ReadString('\n'); line != "ready\n" {
		t.Fatalf("%v printed %q: %v", args, line, err)
	}
	return c
}

// tool runs the tool in the container, and returns what it prints.
func (c running) tool(args ...string) string {
	c.t.Helper()
	return c.exec(Command{Args: append([]string{tool}, args...)})
}

func (c running) exec(command Command) string {
	c.t.Helper()
	output, stdout, err := os.Pipe()
	check(c.t, err)
	defer closeAll(output)
	command.Stdout = stdout
	process, err := c.Exec(command)
	closeAll(stdout)
	check(c.t, err)
	printed := must(io.ReadAll(output))(c.t)
	<-process.Done()
	return strings.TrimSpace(string(printed))
}

func (c running) want(want string, args ...string) {
	c.t.Helper()
	if got := c.tool(args...); got != want {
		c.t.Errorf("%v printed %q, want %q", args, got, want)
	}
}

func (c running) wantPart(want string, args ...string) {
	c.t.Helper()
	if got := c.tool(args...); !strings.Contains(got, want) {
		c.t.Errorf("%v printed %q, want it to have %q", args, got, want)
	}
}

// files makes a directory. A content that begins with "->" makes a link.
func files(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(content), 0o755))
		}
	}
	return dir
}

func wantEntries(t *testing.T, dir, want string) {
	t.Helper()
	if got := list(dir); got != want {
		t.Errorf("%s has %q, want %q", dir, got, want)
	}
}

// eventually waits for what the kernel finishes in the background.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not settle", what)
		}
	}
}

// forEachUser runs a test as root and as another user, which alone has a user namespace of its own.
func forEachUser(t *testing.T, test func(*testing.T, ContainerSpec)) {
	t.Run("root", func(t *testing.T) { test(t, ContainerSpec{}) })
	t.Run("user", func(t *testing.T) { test(t, ContainerSpec{User: 1000, Group: 2000}) })
}
