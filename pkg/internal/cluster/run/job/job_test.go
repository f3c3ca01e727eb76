package job

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// waitTimeout bounds every wait. Only a test that fails waits this long.
const waitTimeout = time.Minute

// TestMain doubles as kwokctl with no cluster, and as a command that reports its signals.
func TestMain(m *testing.M) {
	switch append(os.Args, "")[1] {
	case "run":
		job := Job{
			Command: os.Args[2:], Signals: CatchSignals(),
			Console: ui.NewConsole(ui.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, os.Getenv),
		}
		if with := os.Getenv("WITH"); with != "" {
			job.With = []string{with}
		}
		end, err := job.Run(context.Background(), os.Environ())
		end()
		fmt.Fprintf(os.Stderr, "outcome: %v; %v\n", err, job.Signals.Interrupted())
		os.Exit(Code(err))
	case "listen":
		listen()
	}
	os.Exit(m.Run())
}

// listen prints each signal, and at SIGQUIT how many came before.
func listen() {
	caught := make(chan os.Signal, 8)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGQUIT)
	time.AfterFunc(waitTimeout, func() { os.Exit(4) })
	fmt.Println("listening")
	for count := 0; ; count++ {
		one := <-caught
		if one == syscall.SIGQUIT {
			fmt.Println("total", count)
			os.Exit(3)
		}
		fmt.Println("got", one)
	}
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func runner(t *testing.T, with string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, self(t), append([]string{"run"}, args...)...)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "WITH="+with)
	return command
}

// start returns the output of a runner, which ends once none of its descendants is left.
func start(t *testing.T, command *exec.Cmd) *bufio.Reader {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	command.Stdout, command.Stderr = writer, writer
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_ = writer.Close()
	_ = reader.SetReadDeadline(time.Now().Add(waitTimeout))
	return bufio.NewReader(reader)
}

func expect(t *testing.T, output *bufio.Reader, want string) {
	t.Helper()
	var seen []byte
	for !strings.HasSuffix(string(seen), want) {
		next, err := output.ReadByte()
		if err != nil {
			t.Fatalf("want %q, got %v after:\n%s", want, err, seen)
		}
		seen = append(seen, next)
	}
}

func rest(t *testing.T, output *bufio.Reader) string {
	t.Helper()
	text, err := io.ReadAll(output)
	if err != nil {
		t.Fatalf("a process is left: %v after:\n%s", err, text)
	}
	return string(text)
}

func TestOutcomes(t *testing.T) {
	t.Parallel()
	const trapping = `trap 'sleep 0.2; echo flushed; exit 0' TERM; touch up; while :; do sleep 0.05; done`
	const afterUp = `until [ -e up ]; do sleep 0.05; done`
	for name, c := range map[string]struct {
		with, script string
		code         int
		output       string
		warns        bool
	}{
		"success":                     {script: "echo hello", output: "hello\n"},
		"exit code":                   {script: "exit 42", code: 42, output: "sh exited with code 42"},
		"signal":                      {script: "kill -s KILL $$", code: 137, output: "sh was ended by SIGKILL"},
		"leftovers are ended":         {script: "(" + trapping + ") & " + afterUp, output: "flushed"},
		"a sidecar is waited for":     {with: trapping, script: afterUp, output: "flushed\noutcome"},
		"also behind a wrapper":       {with: "(" + trapping + "); true", script: afterUp, output: "flushed\noutcome"},
		"a sidecar's end is an error": {with: "exit 3", script: "sleep 600", code: 125, output: `--with number 1 exited with code 3 before`, warns: true},
		"SIGTERM may end it":          {with: "touch up; exec sleep 600", script: afterUp},
		"a crash on its way out":      {with: strings.Replace(trapping, "exit 0", "exit 66", 1), script: afterUp, output: "exited with code 66 after", warns: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := runner(t, c.with, "sh", "-c", c.script)
			output := rest(t, start(t, command))
			_ = command.Wait()
			if code := command.ProcessState.ExitCode(); code != c.code || !strings.Contains(output, c.output) || strings.Contains(output, "Warning") != c.warns {
				t.Errorf("want %d and %q, got %d and:\n%s", c.code, c.output, code, output)
			}
		})
	}
}

func TestSignalsAreForwardedOnce(t *testing.T) {
	t.Parallel()
	command := runner(t, "", self(t), "listen")
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output := start(t, command)
	expect(t, output, "listening\n")
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		// To the whole group, as terminals and CI systems send them.
		if err := syscall.Kill(-command.Process.Pid, sent); err != nil {
			t.Fatal(err)
		}
		expect(t, output, "got "+sent.String())
	}
	_ = command.Process.Signal(syscall.SIGQUIT)
	if text := rest(t, output); !strings.Contains(text, "total 4\n") || !strings.Contains(text, "interrupted by SIGINT") {
		t.Errorf("got:\n%s", text)
	}
	if _ = command.Wait(); command.ProcessState.ExitCode() != 3 {
		t.Errorf("got %v, want the command's exit code", command.ProcessState)
	}
}

func TestNothingOutlivesAKilledRunner(t *testing.T) {
	t.Parallel()
	// The sidecar's child ignores SIGTERM.
	command := runner(t, `(trap '' TERM; touch up; sleep 100); true`,
		"sh", "-c", `until [ -e up ]; do sleep 0.05; done; (trap 'echo warned; exit' TERM; trap 'echo guarded' WINCH; echo ready; while :; do sleep 0.05; done); true`)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output := start(t, command)
	expect(t, output, "ready\n")
	// The command starts a moment before its guard learns of it. Signals are passed on only after that.
	if err := command.Process.Signal(syscall.SIGWINCH); err != nil {
		t.Fatal(err)
	}
	expect(t, output, "guarded\n")
	if err := syscall.Kill(-command.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = command.Wait()
	if text := rest(t, output); !strings.Contains(text, "warned") {
		t.Errorf("no SIGTERM came first:\n%s", text)
	}
}

// This is not parallel, as a fork elsewhere could hold a script open for writing.
func TestCommandsThatCannotRun(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"bare": "echo\n", "crlf": "#!/bin/sh\r\necho\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for name, c := range map[string]struct {
		code int
		hint string
	}{
		"no-such-program": {127, "is not on PATH"},
		"go test":         {127, "separate words"},
		"":                {127, "is not on PATH"},
		dir + "/missing":  {127, "does not exist"},
		dir + "/crlf":     {127, "#! line"},
		dir + "/bare":     {126, "needs a #! line"},
		dir:               {126, "is a directory"},
		os.DevNull:        {126, "make it executable"},
	} {
		command := runner(t, "", name)
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != c.code || !strings.Contains(string(output), c.hint) {
			t.Errorf("%q: want %d and %q, got %v and %s", name, c.code, c.hint, command.ProcessState, output)
		}
	}
}

func TestEnvironmentHasEachNameOnce(t *testing.T) {
	got := Environment([]string{"A=1", "AB=2", "A=3"}, "A=4", "C=")
	if want := []string{"AB=2", "A=4", "C="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
