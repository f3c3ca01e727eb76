//go:build e2e

// Package e2e drives the built kwokctl as a user does. Most tests are the
// scripts in testdata, whose commands script_test.go lists. Run one with:
//
//	go test -tags e2e ./test/e2e -run TestScripts/faults
package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binaryVariable names the kwokctl under test. Without it, one is built.
const binaryVariable = "KWOKCTL_BINARY"

// kwokVariable names the kwok under test. Without it, that is the one beside the kwokctl, or else one is built.
const kwokVariable = "KWOK_BINARY"

// scratchDir holds what the tests share, and is removed after the last.
var scratchDir string

func TestMain(m *testing.M) {
	if name := os.Getenv(podOperatorVariable); name != "" {
		fmt.Fprintln(os.Stderr, runOperator(name))
		os.Exit(1)
	}
	code, err := runWithBinary(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// runWithBinary runs the tests with kwokctl and kwok first in PATH.
func runWithBinary(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "kwokctl-e2e-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	scratchDir = dir
	kwokctl, kwok := os.Getenv(binaryVariable), os.Getenv(kwokVariable)
	if kwok == "" && kwokctl != "" {
		beside := filepath.Join(filepath.Dir(kwokctl), "kwok")
		if _, err := os.Stat(beside); err == nil {
			kwok = beside
		}
	}
	if err := errors.Join(provideBinary(dir, "kwokctl", kwokctl), provideBinary(dir, "kwok", kwok), hideEngines(dir)); err != nil {
		return 0, err
	}
	if err := os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

// hideEngines puts stubs of docker and nerdctl, which have no images, first in PATH, so that no test calls the developer's daemons.
func hideEngines(dir string) (err error) {
	for _, engine := range []string{"docker", "nerdctl"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, engine), []byte("#!/bin/sh\necho 'No such image' >&2\nexit 1\n"), 0o755))
	}
	return err
}

func provideBinary(dir, name, given string) error {
	path := filepath.Join(dir, name)
	if given == "" {
		// These are the Makefile's flags, so its build cache serves.
		build := exec.Command("go", "build", "-ldflags", "-s -w", "-o", path, "../../cmd/"+name)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", name, err, output)
		}
		return nil
	}
	absolute, err := filepath.Abs(given)
	if err == nil {
		_, err = exec.LookPath(absolute)
	}
	if err != nil {
		return fmt.Errorf("the %s under test: %w", name, err)
	}
	return os.Symlink(absolute, path)
}
