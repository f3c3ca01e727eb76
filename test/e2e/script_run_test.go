//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"strconv"
)

func (s *script) exits(args []string) {
	_, err := s.output("kwokctl", args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		s.ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}
