package kubeconfig

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// TestMain doubles as the other process: with CHILD set, it acts on a kubeconfig.
func TestMain(m *testing.M) {
	action := os.Getenv("CHILD")
	if action == "" {
		os.Exit(m.Run())
	}
	ctx, files, e := context.Background(), os.Args[1:2], entry(os.Args[2])
	handshake := func() {
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
	var err error
	switch action {
	case "add":
		handshake()
		err = Add(ctx, files, e)
	case "remove":
		handshake()
		err = Remove(ctx, files, e)
	case "stall":
		err = inspect(ctx, files, func(list fileList) error {
			_, err := list[0].draft()
			handshake()
			return err
		})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// startChild returns when the child is ready. It goes on when proceed is closed.
func startChild(t *testing.T, action, path, name string) (cmd *exec.Cmd, proceed io.Closer) {
	t.Helper()
	cmd = exec.CommandContext(t.Context(), os.Args[0], path, name)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CHILD="+action), os.Stderr
	stdin, err := cmd.StdinPipe()
	testutil.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	testutil.NoError(t, err)
	testutil.NoError(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testutil.NoError(t, err)
	return cmd, stdin
}

func TestSixteenProcesses(t *testing.T) {
	const count = 16
	atOnce := func(action, path string) {
		children := map[*exec.Cmd]io.Closer{}
		for i := range count {
			cmd, proceed := startChild(t, action, path, fmt.Sprint("c", i))
			children[cmd] = proceed
		}
		for _, proceed := range children {
			testutil.NoError(t, proceed.Close())
		}
		for cmd := range children {
			testutil.NoError(t, cmd.Wait())
		}
	}
	path := usersFile(t)
	atOnce("add", path)
	equal(t, "contexts", len(seen(t, path).Contexts), count+1)
	atOnce("remove", path)
	equal(t, "file", read(t, path), usersConfig)
	wantNames(t, filepath.Dir(path), "config")

	path = filepath.Join(t.TempDir(), "new", "config")
	atOnce("add", path)
	equal(t, "contexts", len(seen(t, path).Contexts), count)
	atOnce("remove", path)
	wantNames(t, filepath.Dir(path))
}

func wantBlocked(t *testing.T, path string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*retryInterval)
	defer cancel()
	if err := Add(ctx, []string{path}, entry("a")); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want Add to wait", err)
	}
	equal(t, "file", read(t, path), usersConfig)
}

func TestKilledHolderLeavesNothing(t *testing.T) {
	path := usersFile(t)
	holder, _ := startChild(t, "stall", path, "a")
	wantBlocked(t, path)
	testutil.NoError(t, holder.Process.Kill())
	testutil.WantError(t, holder.Wait(), "killed")
	testutil.NoError(t, Add(t.Context(), []string{path}, entry("a")))
	wantNames(t, filepath.Dir(path), "config")
}

func TestWaitsForKubectl(t *testing.T) {
	path := usersFile(t)
	lock := put(t, path+".lock", "")
	wantBlocked(t, path)
	time.AfterFunc(3*retryInterval, func() { _ = os.Remove(lock) })
	testutil.NoError(t, Add(t.Context(), []string{path}, entry("a")))
}

func TestWriteInBetweenIsKept(t *testing.T) {
	path := usersFile(t)
	theirs := strings.Replace(usersConfig, "team", "changed", 1)
	testutil.NoError(t, edit(t.Context(), []string{path}, func(list fileList) ([]*file, error) {
		put(t, path, theirs)
		list[0].config.CurrentContext = "ours"
		return list, nil
	}))
	got := seen(t, path)
	equal(t, "their change", got.Contexts["work"].Namespace, "changed")
	equal(t, "our change", got.CurrentContext, "ours")
}
