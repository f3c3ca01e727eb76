package runimage

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

// Image is what one start of a container runs.
type Image struct {
	// ID is for the container's status. It changes when a program or an image does.
	ID string
	// Root is the directory with its files, and empty for a program.
	Root string
	// Mounts hold a program, with its loader and libraries.
	Mounts []sandbox.Mount
	// Env always has a PATH.
	Env                    []string
	WorkingDir, StopSignal string

	entrypoint, cmd []string
	// isProgram says that the entry point also replaces the first word of a command.
	isProgram bool
	// user is USER[:GROUP], as names or numbers.
	user string
}

func fromStore(stored imagestore.Image) Image {
	config := stored.Config()
	return Image{
		ID: stored.Digest(), Root: stored.Root(), Env: withPath(config.Env), WorkingDir: config.WorkingDir, StopSignal: config.StopSignal,
		entrypoint: config.Entrypoint, cmd: config.Cmd, user: cmp.Or(config.User, "0"),
	}
}

// withPath adds the PATH that container runtimes give to an image without one.
func withPath(env []string) []string {
	if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }) {
		return slices.Clone(env)
	}
	return append([]string{"PATH=" + imagestore.DefaultPath}, env...)
}

// Args returns the words to start for a container's command and args.
func (i Image) Args(command, args []string) ([]string, error) {
	switch {
	case len(command) > 0 && i.isProgram:
		return slices.Concat(i.entrypoint, command[1:], args), nil
	case len(command) > 0:
		return slices.Concat(command, args), nil
	case len(args) == 0:
		args = i.cmd
	}
	words := slices.Concat(i.entrypoint, args)
	if len(words) > 0 && words[0] == "" {
		words = words[1:] // An entry point of [""] clears that of the base image.
	}
	if len(words) == 0 {
		return nil, errors.New("no command specified, and its source in --run-image has no entry point; give the container a command")
	}
	return words, nil
}
