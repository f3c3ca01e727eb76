package console

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// start runs a script on a console, and closes that at its exit, as the runner does.
func start(t *testing.T, container corev1.Container, script string) *Console {
	t.Helper()
	c, err := Open(filepath.Join(t.TempDir(), "0.log"), &container, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	var command sandbox.Command
	if err := c.Connect(&command); err != nil {
		t.Fatal(err)
	}
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
	shell.Env = append(command.Env, "PATH="+os.Getenv("PATH"))
	if command.Terminal {
		master, err := pty.StartWithAttrs(shell, nil, &syscall.SysProcAttr{Setsid: true, Setctty: true})
		if err != nil {
			t.Fatal(err)
		}
		c.useTerminal(master)
	} else {
		shell.Stdin, shell.Stdout, shell.Stderr = command.Stdin, command.Stdout, command.Stderr
		if err := shell.Start(); err != nil {
			t.Fatal(err)
		}
	}
	c.Started(nil)
	go func() {
		_ = shell.Wait()
		c.Close()
	}()
	t.Cleanup(func() { <-c.closed })
	return c
}

func TestStdinOnceEndsWithTheFirstClientsInput(t *testing.T) {
	c := start(t, corev1.Container{Stdin: true, StdinOnce: true}, "cat; echo closed >&2")
	var out, errOut strings.Builder
	err := c.Attach(t.Context(), podruntime.Streams{Stdin: strings.NewReader("hello\n"), Stdout: &out, Stderr: &errOut})
	if err != nil || out.String() != "hello\n" || errOut.String() != "closed\n" {
		t.Errorf("got %q, %q, %v", &out, &errOut, err)
	}
}

func TestStdinStaysOpenForTheNextClient(t *testing.T) {
	c := start(t, corev1.Container{Stdin: true}, `read one; read two; echo "$one and $two"`)
	for _, line := range []string{"first\n", "second\n"} {
		if err := c.Attach(t.Context(), podruntime.Streams{Stdin: strings.NewReader(line)}); err != nil {
			t.Fatal(err)
		}
	}
	<-c.closed
	if got := textOf(t, c.log.path); got != "first and second\n" {
		t.Errorf("got %q", got)
	}
}

func TestTerminalFollowsTheClientsSize(t *testing.T) {
	c := start(t, corev1.Container{Stdin: true, TTY: true}, `read go; echo "$TERM $(stty size)"`)
	keys, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	var out strings.Builder
	sizes := 0
	err := c.Attach(t.Context(), podruntime.Streams{Stdin: keys, Stdout: &out, Terminal: true, NextSize: func() (uint16, uint16, bool) {
		if sizes++; sizes == 3 {
			_, _ = io.WriteString(keyboard, "\n")
		}
		return uint16(100 * sizes), 30, sizes < 3
	}})
	if err != nil || out.String() != "\r\nxterm 30 200\r\n" {
		t.Errorf("got %q, %v", &out, err)
	}
	if got := textOf(t, c.log.path); got != "\nxterm 30 200\n" {
		t.Errorf("the log is %q", got)
	}
}

func TestASlowClientDoesNotBlockTheContainer(t *testing.T) {
	c := start(t, corev1.Container{Stdin: true, StdinOnce: true}, "read go; head -c 40000000 /dev/zero; echo; echo done")
	screen, output := io.Pipe()
	go func() {
		_ = output.CloseWithError(c.Attach(t.Context(), podruntime.Streams{Stdin: strings.NewReader("\n"), Stdout: output}))
	}()
	<-c.closed
	if got, _ := containerlog.Tail(c.log.path, 1, 100); got != "done\n" {
		t.Errorf("the log ends with %q", got)
	}
	if _, err := bufio.NewReader(screen).WriteTo(io.Discard); !errors.Is(err, errTooSlow) {
		t.Errorf("the client got %v", err)
	}
}
