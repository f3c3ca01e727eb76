package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// TestMain doubles as the child. ROLE says what it does, in its working
// directory; it writes a file called "ready", with its pid, as the handshake.
func TestMain(m *testing.M) {
	role := os.Getenv("ROLE")
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(role); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
}

func play(role string) error {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	time.AfterFunc(2*time.Minute, func() { os.Exit(4) }) // Never outlive a failed test for long.
	fmt.Println("playing", role, "as", os.Args[0])
	if role == "crash" {
		return errors.New("bad flag")
	}
	if strings.Contains(role, "holder") {
		if _, err := Hold("lock"); err != nil {
			return err
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		if err := os.WriteFile("address", []byte(listener.Addr().String()), 0o600); err != nil {
			return err
		}
	}
	if role == "supervisor" {
		if _, err := Start(context.Background(), specIn("inner", "ignores-sigterm")); err != nil {
			return err
		}
	}
	if err := errors.Join(os.WriteFile("ready.new", []byte(strconv.Itoa(os.Getpid())), 0o600), os.Rename("ready.new", "ready")); err != nil {
		return err
	}
	for range terminated {
		if !strings.Contains(role, "ignores-sigterm") {
			break
		}
	}
	return os.WriteFile("cleanedUp", nil, 0o600)
}

func specIn(dir, role string) Spec {
	ready := filepath.Join(dir, "ready")
	return Spec{
		Name: "thing", Path: Self(), Args: []string{"its-name"}, Env: roleEnv(role), Dir: dir,
		LogPath: "logs/thing.log", PIDFile: filepath.Join(dir, "pid"),
		BeforeStart: func() error { return errors.Join(os.MkdirAll(dir, 0o700), os.RemoveAll(ready)) },
		Health: func(context.Context) error {
			_, err := os.Stat(ready)
			return err
		},
	}
}

// run starts a role without supervision, in a group of its own, and returns when
// it is ready. It is collected only when the test ends.
func run(t *testing.T, dir, role string, files ...*os.File) int {
	t.Helper()
	cmd := exec.Command(Self())
	cmd.Dir, cmd.Env, cmd.ExtraFiles = dir, roleEnv(role), files
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testutil.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return readyPID(t, dir)
}

func readyPID(t *testing.T, dir string) int {
	t.Helper()
	testutil.Eventually(t, "the child is ready", func() bool { return exists(dir + "/ready") })
	pid, err := strconv.Atoi(read(t, dir+"/ready"))
	testutil.NoError(t, err)
	return pid
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testutil.NoError(t, err)
	return string(data)
}

// roleEnv passes GOCOVERDIR on, as a child that is built for coverage prints a warning without it.
func roleEnv(role string) []string {
	return []string{"ROLE=" + role, "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
}
