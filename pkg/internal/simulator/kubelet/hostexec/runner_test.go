package hostexec

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(script string) []string { return []string{"sh", "-c", script} }

func TestRun(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "greet"), []byte("#!/bin/sh\necho hello\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "bare"), []byte("echo hello\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KEPT", "kept")
	t.Setenv("REPLACED", "old")
	width := make(chan uint16, 1)
	width <- 90
	close(width)
	for name, test := range map[string]struct {
		command Command
		want    string
	}{
		"streams and code":   {Command{Args: shell("cat; echo err >&2; exit 3"), Stdin: strings.NewReader("in")}, `3 "in" "err\n"`},
		"no input":           {Command{Args: []string{"cat"}}, `0 "" ""`},
		"unread input":       {Command{Args: []string{"true"}, Stdin: strings.NewReader(strings.Repeat("x", 1<<20))}, `0 "" ""`},
		"signal":             {Command{Args: shell("kill $$")}, `143 "" ""`},
		"arguments are text": {Command{Args: []string{"echo", "$KEPT; *"}}, `0 "$KEPT; *\n" ""`},
		"variables":          {Command{Args: shell("echo $KEPT $REPLACED"), Env: []string{"REPLACED=new"}}, `0 "kept new\n" ""`},
		"its own PATH":       {Command{Args: []string{"greet"}, Env: []string{"PATH=" + dir}}, `0 "hello\n" ""`},
		"its own directory":  {Command{Args: []string{"./greet"}, Dir: dir}, `0 "hello\n" ""`},
		"default directory":  {Command{Args: shell("ls -A; basename $PWD")}, `0 "scratch\n" ""`},
		"no interpreter":     {Command{Args: []string{"./bare"}, Dir: dir}, "#!/bin/sh"},
		"terminal": {
			Command{Args: shell("stty size >&2"), Terminal: true, NextSize: func() (uint16, uint16, bool) { next, more := <-width; return next, 20, more }}, `0 "20 90\r\n" ""`,
		},
		"end of typing": {Command{Args: shell("cat >/dev/null; exit 4"), Terminal: true, Stdin: strings.NewReader("half")}, `4 "half" ""`},
		"no command":    {Command{}, "no command was given"},
		"no program":    {Command{Args: []string{"no-such-program"}}, "name a program that it has"},
		"no directory":  {Command{Args: []string{"true"}, Dir: filepath.Join(dir, "greet")}, "correct workDir"},
		"id wraps to 0": {Command{Args: []string{"true"}, User: new(int64(1 << 32))}, "is not an id"},
		"unknown user":  {Command{Args: []string{"true"}, User: new(int64(1<<31 - 2))}, "or add runAsGroup"},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			test.command.Stdout, test.command.Stderr = &stdout, &stderr
			code, err := (&Runner{Dir: filepath.Join(dir, "scratch")}).Run(t.Context(), test.command)
			got := fmt.Sprintf("%d %q %q", code, &stdout, &stderr)
			if err == nil && got != test.want || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %s, %v; want %s", got, err, test.want)
			}
		})
	}
}

func TestRunAsAnotherUser(t *testing.T) {
	var out strings.Builder
	runner := Runner{Dir: filepath.Join(t.TempDir(), "scratch")}
	_, err := runner.Run(t.Context(), Command{Args: shell("id -u; id -G; pwd"), User: new(int64(12345)), Group: new(int64(23456)), Stdout: &out})
	if os.Geteuid() != 0 {
		if err == nil || !strings.Contains(err.Error(), "only a cluster that root runs") {
			t.Errorf("got the error %v", err)
		}
	} else if err != nil || out.String() != "12345\n23456\n/\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestNoJobOutlivesTheContext(t *testing.T) {
	if _, err := exec.LookPath("ps"); err != nil {
		t.Skip("this test needs ps")
	}
	const job = "sleep 600 & echo $!; wait"
	for name, command := range map[string]Command{
		"a job":                 {Args: shell(job)},
		"ignores signals":       {Args: shell(`trap "" TERM HUP; ` + job)},
		"in a group of its own": {Args: shell("set -m; " + job), Terminal: true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			reader, writer := io.Pipe()
			command.Stdout = writer
			var runner Runner
			go func() {
				_, err := runner.Run(ctx, command)
				writer.CloseWithError(err)
			}()
			pid, err := bufio.NewReader(reader).ReadString('\n')
			if err != nil || !runs(pid) {
				t.Fatalf("the job %q does not run: %v", pid, err)
			}
			cancel()
			runner.Wait()
			if runs(pid) {
				t.Error("the job still runs")
			}
			if _, err := io.ReadAll(reader); err != nil {
				t.Error(err)
			}
		})
	}
}

func runs(pid string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(pid)).Output()
	return len(state) > 0 && !strings.Contains(string(state), "Z")
}
