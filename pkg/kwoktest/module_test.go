//go:build e2e && unix

package kwoktest_test

import (
	"bufio"
	"bytes"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// scratch is a user's module, older than anything that kwokctl itself is built with.
const scratch = "testdata/scratch"

func TestUsersModule(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "scratch.test")
	goTool(t, "test", "-vet=off", "-c", "-o", binary)

	t.Run("keeps its versions", func(t *testing.T) {
		got := goTool(t, "list", "-f", "{{.Module.Version}}", "k8s.io/client-go/rest") + goTool(t, "list", "-m", "-f", "{{.GoVersion}}")
		if got != "v0.28.0\n1.21\n" {
			t.Errorf("the versions of client-go and Go became %q", got)
		}
	})
	t.Run("compiles no server", func(t *testing.T) {
		packages := goTool(t, "list", "-deps", "-test")
		wantText(t, packages, "k8s.io/client-go/rest\n")
		for _, unwanted := range []string{"apiserver", "k8s.io/kubernetes", "go.etcd.io", "k8s.io/api/", "kwokctl/pkg/internal"} {
			if strings.Contains(packages, unwanted) {
				t.Errorf("it compiles a package with %q in its path", unwanted)
			}
		}
	})
	for _, test := range []struct {
		name, run, share string
		code             int
	}{
		{name: "New is quiet on success", run: "TestPasses"},
		{name: "New explains a failure", run: "TestFails", code: 1},
		{name: "Run is quiet on success", run: "TestPasses", share: "yes"},
		{name: "Run explains a failure", run: "TestFails", share: "yes", code: 1},
	} {
		test := test
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			command, left := scratchTest(t, binary, test.run)
			command.Env = append(command.Env, "SHARE_CLUSTER="+test.share)
			output, err := command.CombinedOutput()
			switch {
			case command.ProcessState.ExitCode() != test.code:
				t.Errorf("%v, but the exit code should be %d:\n%s", err, test.code, output)
			case test.code != 0:
				wantText(t, strings.ToLower(string(output)), "fails on purpose", "insufficient nvidia.com/gpu")
				if strings.Contains(string(output), "/bin/sh") {
					t.Errorf("the log blames the shell that holds the cluster:\n%s", output)
				}
			case string(output) != "PASS\n":
				t.Errorf("a passing test printed:\n%s", output)
			}
			if left := left(); left != "" {
				t.Error(left)
			}
		})
	}
	t.Run("leaves nothing when killed", func(t *testing.T) {
		t.Parallel()
		command, left := scratchTest(t, binary, "TestHangs")
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdout, err := command.StdoutPipe()
		must(t, err)
		must(t, command.Start())
		host, _ := bufio.NewReader(stdout).ReadString('\n')
		if host = strings.TrimSpace(host); !listens(host) || left() == "" {
			t.Errorf("no cluster runs at %q", host)
		}
		must(t, syscall.Kill(-command.Process.Pid, syscall.SIGKILL))
		_ = command.Wait()
		eventually(t, left)
	})
}

// goTool runs go in the user's module, and fails if its go.mod would have to change.
func goTool(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.Command("go", args...)
	command.Dir, command.Stderr = scratch, &stderr
	command.Env = append(command.Environ(), "GOFLAGS=-mod=readonly -buildvcs=false", "GOPROXY=off", "GOWORK=off")
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(output)
}

// scratchTest returns the command that runs one test, and a function that names what it has on disk.
func scratchTest(t *testing.T, binary, name string) (*exec.Cmd, func() string) {
	workDir, tempDir := t.TempDir(), t.TempDir()
	command := exec.Command(binary, "-test.run=^"+name+"$")
	command.Dir = scratch
	// A user's kubeconfig would be a leftover too.
	command.Env = append(command.Environ(), "KWOK_WORKDIR="+workDir, "TMPDIR="+tempDir, "KUBECONFIG="+filepath.Join(tempDir, "config"))
	return command, func() string { return leftovers(t, workDir, tempDir) }
}
