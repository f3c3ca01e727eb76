//go:build e2e

package e2e

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// ordinaryID is the user and group that tests take in place of root. It needs no account. It is not nobody's,
// because a user namespace shows all files of other users as nobody's.
const ordinaryID = 61234

// mustChangeUser is false under `make cover`, whose directory only root could write to.
func mustChangeUser() bool { return os.Geteuid() == 0 && os.Getenv("GOCOVERDIR") == "" }

// rerunAsOrdinaryUser runs the calling test in a new process that is not root's, with further NAME=VALUE
// variables. That process has kwokctl, kwok, Helm, busybox and testdata, but no Go tools. A test begins with:
//
//	if mustChangeUser() {
//		rerunAsOrdinaryUser(t)
//		return
//	}
func rerunAsOrdinaryUser(t *testing.T, variables ...string) {
	t.Helper()
	shared, err := sharedWithOrdinaryUser()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for index, name := range levels {
		levels[index] = "^" + regexp.QuoteMeta(name) + "$"
	}
	command := exec.CommandContext(t.Context(), shared.Path, "-test.v", "-test.run="+strings.Join(levels, "/"))
	command.Dir, command.Env = shared.Dir, append(append(os.Environ(), shared.Env...), variables...)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}}
	output, err := command.CombinedOutput()
	// With a prefix, no tool takes these lines for this process's results.
	t.Log("as an ordinary user:\n| " + strings.ReplaceAll(strings.TrimSpace(string(output)), "\n", "\n| "))
	switch {
	case err != nil:
		t.Fatal(err)
	case !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.SkipNow()
	}
}

// sharedWithOrdinaryUser copies what the tests need out of root's directories. It returns the path, directory
// and variables of the tests' command.
var sharedWithOrdinaryUser = sync.OnceValues(func() (*exec.Cmd, error) {
	dir := filepath.Join(scratchDir, "ordinary-user")
	command := &exec.Cmd{Path: filepath.Join(dir, "e2e.test"), Dir: filepath.Join(dir, "test", "e2e")}
	self, err := os.Executable()
	err = errors.Join(err,
		os.Chmod(scratchDir, 0o755),
		os.CopyFS(filepath.Join(command.Dir, "testdata"), os.DirFS("testdata")),
		os.CopyFS(filepath.Join(dir, "kustomize"), os.DirFS("../../kustomize")),
		linkProgram(self, command.Path),
	)
	for variable, program := range map[string]string{
		binaryVariable:  filepath.Join(scratchDir, "kwokctl"),
		kwokVariable:    filepath.Join(scratchDir, "kwok"),
		helmVariable:    os.Getenv(helmVariable),
		busyboxVariable: os.Getenv(busyboxVariable),
	} {
		if program != "" {
			path := filepath.Join(dir, filepath.Base(program))
			err = errors.Join(err, linkProgram(program, path))
			command.Env = append(command.Env, variable+"="+path)
		}
	}
	return command, err
})

// linkProgram makes a hard link, or on another file system a copy.
func linkProgram(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil || os.Link(from, to) == nil {
		return err
	}
	return copyProgram(from, to)
}

func copyProgram(from, to string) error {
	// A child that a parallel test forks meanwhile would hold the file open for writing, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
