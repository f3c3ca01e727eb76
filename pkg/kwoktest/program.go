package kwoktest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	binaryVariable = "KWOKCTL_BINARY"
	howToInstall   = "go install github.com/kwokctl/kwokctl/cmd/kwokctl@latest"
)

// program is kwokctl as it was found at a cluster's start, so that a test's
// later change of variables does not lead it to another work directory.
type program struct {
	path    string
	environ []string
}

func findProgram() (program, error) {
	path, err := findBinary()
	if err != nil {
		return program{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return program{}, err
	}
	environ := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		// The tests may be inside a `kwokctl run` themselves, whose cluster and summary are not theirs.
		return name == "KWOK_CLUSTER" || name == "GITHUB_STEP_SUMMARY"
	})
	return program{path: path, environ: environ}, nil
}

func findBinary() (string, error) {
	if named := os.Getenv(binaryVariable); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("$%s: %w; set it to the absolute path of kwokctl, which `%s` installs", binaryVariable, err, howToInstall)
		}
		return path, nil
	}
	path, err := exec.LookPath("kwokctl")
	if err != nil {
		return "", fmt.Errorf("%w; install it with `%s`, or set %s to its path", err, howToInstall, binaryVariable)
	}
	return path, nil
}

func (p program) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.path, args...)
	command.Env = p.environ
	return command
}

func commandError(args []string, err error, output string) error {
	if output = strings.TrimSpace(output); output != "" {
		output = "\n" + output
	}
	return fmt.Errorf("kwokctl %s: %w%s", strings.Join(args, " "), err, output)
}
