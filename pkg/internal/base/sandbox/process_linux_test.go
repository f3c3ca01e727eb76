package sandbox

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestFirstProcess(t *testing.T) {
	forEachUser(t, func(t *testing.T, spec ContainerSpec) {
		pod := newPod(t, newSupervisor(t))
		spec.Command = Command{Env: []string{"A=1"}, Dir: "/work/here"}
		c := run(t, pod, spec)
		c.want("A=1\x00", "cat", "/proc/1/environ")
		c.want("/work/here", "readlink", "/proc/1/cwd")
		c.wantPart("NoNewPrivs:\t1", "cat", "/proc/1/status")
		ids := map[uint32]string{0: "0 0", 1000: "1000 2000"}[spec.User]
		if got := c.exec(Command{Args: []string{"tool", "identity"}, Env: []string{"PATH=/nowhere:/bin"}, Dir: "/other"}); got != ids+" web /other [PATH=/nowhere:/bin]" {
			t.Errorf("an exec is %q", got)
		}
		c.want("ok", "call", "switch-user")

		check(t, c.Signal(unix.SIGTERM))
		if exit := c.Exit(); exit.Code != 7 {
			t.Errorf("got %+v, want code 7", exit)
		}
		check(t, c.Signal(unix.SIGKILL))
		_, err := c.Exec(Command{Args: []string{tool, "wait"}})
		wantError(t, err, "not running")
		_, err = c.Usage()
		wantError(t, err, "not running")
	})
}

func TestStartErrors(t *testing.T) {
	dir := t.TempDir()
	pod := newPod(t, newSupervisorIn(t, dir))
	root := files(t, map[string]string{"script": "#!/bin/missing\n", "text": "words", "etc/file": "", "top": "->/", "loop": "->loop"})
	command := func(args ...string) ContainerSpec { return ContainerSpec{Root: root, Command: Command{Args: args}} }
	mount := func(mount Mount) ContainerSpec {
		return withTool(ContainerSpec{Root: root, Mounts: []Mount{mount}}, "wait")
	}
	for want, spec := range map[string]ContainerSpec{
		"no command specified":                          command(),
		`"missing": executable file not found in $PATH`: command("missing"),
		`exec "/missing": no such file`:                 command("/missing"),
		"its interpreter or dynamic loader":             command("/script"),
		"neither a Linux program":                       command("/text"),
		`exec "/etc": permission denied`:                command("/etc"),
		"NUL character":                                 command("/text", "\x00"),
		"the root file system: open":                    {Root: filepath.Join(root, "missing")},
		"/proc of the root file system is not":          {Root: files(t, map[string]string{"proc": "->/tmp"})},
		"working directory /text/below":                 {Root: root, Command: Command{Dir: "/text/below"}},
		"mount /data: open":                             mount(Mount{Source: filepath.Join(root, "missing"), Target: "/data"}),
		"mount /data: it has no source":                 mount(Mount{Target: "/data"}),
		"a directory cannot be mounted on a file":       mount(Mount{Source: root, Target: "/etc/file"}),
		"a file cannot be mounted on a directory":       mount(Mount{Source: filepath.Join(root, "text"), Target: "/etc"}),
		"nothing can be mounted on the root":            mount(Mount{Source: root, Target: "/top"}),
		"nothing can be mounted in /proc":               mount(Mount{Source: root, Target: "/proc/sys"}),
		"too many levels of symbolic links":             mount(Mount{Source: root, Target: "/loop"}),
	} {
		_, err := pod.Run(spec)
		wantError(t, err, want)
	}
	if left := must(filepath.Glob(dir + "/*/container*"))(t); len(left) > 0 {
		t.Errorf("failed starts left %v", left)
	}
	_, err := run(t, pod, ContainerSpec{}).Exec(Command{Args: []string{"missing"}})
	wantError(t, err, "executable file not found")
}

func TestScriptAsEntryPoint(t *testing.T) {
	pod := newPod(t, newSupervisor(t))
	root := files(t, map[string]string{"start": "#!" + tool + " cat\n"})
	if got := run(t, pod, ContainerSpec{Root: root}).exec(Command{Args: []string{"./start"}}); got != "#!"+tool+" cat" {
		t.Errorf("got %q", got)
	}
}

func TestProgramThatIsBeingWritten(t *testing.T) {
	pod := newPod(t, newSupervisor(t))
	program := filepath.Join(files(t, map[string]string{"program": "#!" + tool + " cat\n"}), "program")
	writer := must(os.OpenFile(program, os.O_WRONLY, 0))(t)
	time.AfterFunc(100*time.Millisecond, func() { closeAll(writer) })
	spec := ContainerSpec{Mounts: []Mount{{Source: program, Target: "/program", ReadOnly: true}}, Command: Command{Args: []string{"/program"}}}
	if exit := must(pod.Run(withTool(spec)))(t).Exit(); exit.Code != 0 {
		t.Errorf("got %+v", exit)
	}
}

func TestProgramThatIsReplaced(t *testing.T) {
	pod := newPod(t, newSupervisor(t))
	program := filepath.Join(files(t, map[string]string{"program": "#!" + tool + " cat\n"}), "program")
	spec := withTool(ContainerSpec{Mounts: []Mount{{Source: program, Target: "/program", ReadOnly: true}}, Command: Command{Args: []string{"/program"}}})
	for range 20 {
		check(t, os.WriteFile(program+".new", []byte("#!"+tool+" cat\n"), 0o755))
		replaced := make(chan error)
		go func() { replaced <- os.Rename(program+".new", program) }()
		if exit := must(pod.Run(spec))(t).Exit(); exit.Code != 0 {
			t.Errorf("got %+v", exit)
		}
		check(t, <-replaced)
	}
}

func TestStdinAndTerminal(t *testing.T) {
	forEachUser(t, func(t *testing.T, spec ContainerSpec) {
		pod := newPod(t, newSupervisor(t))
		c := run(t, pod, spec)
		stdin := must(os.Open(filepath.Join(files(t, map[string]string{"in": "hello\n"}), "in")))(t)
		defer closeAll(stdin)
		if got := c.exec(Command{Args: []string{tool, "line"}, Stdin: stdin}); got != "read hello, terminal false" {
			t.Errorf("got %q", got)
		}

		spec.Command = Command{Args: []string{tool, "line"}, Terminal: true}
		for _, process := range []*Process{must(c.Exec(spec.Command))(t), must(pod.Run(withTool(spec)))(t).Process} {
			terminal := process.Terminal()
			check(t, terminal.SetDeadline(time.Time{}))
			must(terminal.WriteString("hello\n"))(t)
			if got, _ := io.ReadAll(terminal); !strings.Contains(string(got), "read hello, terminal true\r\n") {
				t.Errorf("got %q", got)
			}
			closeAll(terminal)
		}
	})
}

// spawn starts an exec that has a child, and returns their stdout, which ends when both have.
func (c running) spawn() (*Process, io.Reader) {
	output, stdout, err := os.Pipe()
	check(c.t, err)
	c.t.Cleanup(func() { closeAll(output) })
	defer closeAll(stdout)
	process := must(c.Exec(Command{Args: []string{tool, "spawn"}, Stdout: stdout}))(c.t)
	must(bufio.NewReader(output).ReadString('\n'))(c.t)
	return process, output
}

func TestKillingAnExecEndsItsGroup(t *testing.T) {
	c := run(t, newPod(t, newSupervisor(t)), ContainerSpec{})
	process, output := c.spawn()
	check(t, process.Signal(unix.SIGKILL))
	must(io.ReadAll(output))(t)
	if code := process.Exit().Code; code != 137 {
		t.Errorf("got code %d", code)
	}
	c.want(tool+" wait", "processes")
}

func TestProcessesEndWithTheFirst(t *testing.T) {
	s := newSupervisor(t)
	for _, shared := range []bool{false, true} {
		pod := must(s.NewPod(PodSpec{ShareProcesses: shared}))(t)
		neighbour, c := run(t, pod, ContainerSpec{User: 5}), run(t, pod, ContainerSpec{}, "spawn")
		if sees := strings.Contains(neighbour.tool("processes"), "spawn"); sees != shared {
			t.Errorf("with ShareProcesses %t, a container sees its neighbour: %t", shared, sees)
		}
		process, output := c.spawn()
		check(t, c.Signal(unix.SIGKILL))
		must(io.ReadAll(io.MultiReader(output, c.output)))(t)
		if first, exec := c.Exit().Code, process.Exit().Code; first != 137 || exec != 137 {
			t.Errorf("got codes %d and %d", first, exec)
		}
		neighbour.want(map[bool]string{true: Name + ", "}[shared]+tool+" wait", "processes")
		check(t, pod.Close())
		if code := neighbour.Exit().Code; code != 137 {
			t.Errorf("got code %d after Close", code)
		}
		check(t, pod.Close())
		_, err := pod.Run(withTool(ContainerSpec{}, "wait"))
		wantError(t, err, "closed")
	}
}

func TestUsage(t *testing.T) {
	pod := must(newSupervisor(t).NewPod(PodSpec{ShareProcesses: true}))(t)
	idle, busy := run(t, pod, ContainerSpec{}), run(t, pod, ContainerSpec{User: 5}, "work")
	// Each of the two times in /proc is rounded down.
	const worked = 100*time.Millisecond - 2*clockTick
	if usage := must(busy.Usage())(t); usage.CPU < worked || usage.MemoryBytes < 64<<20 {
		t.Errorf("the busy container uses %+v", usage)
	}
	idle.tool("work", "and exit")
	if usage := must(idle.Usage())(t); usage.CPU < worked || usage.MemoryBytes == 0 || usage.MemoryBytes >= 64<<20 {
		t.Errorf("the idle container uses %+v after a busy exec", usage)
	}
}
