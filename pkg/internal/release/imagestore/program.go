package imagestore

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// DefaultPath is the PATH of an image that sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// onHost returns where a path of the image is. A relative one starts at the image's working directory.
func (i Image) onHost(file string) string {
	if !path.IsAbs(file) {
		file = path.Join(i.config.WorkingDir, file)
	}
	return filepath.Join(i.Dir, rootDir, path.Clean("/"+file))
}

// Inside is the path that an unpacked file has in its image.
func (i Image) Inside(file string) string {
	return strings.TrimPrefix(file, filepath.Join(i.Dir, rootDir))
}

func (i Image) variable(name string) string {
	for _, entry := range slices.Backward(i.config.Env) {
		if value, is := strings.CutPrefix(entry, name+"="); is {
			return value
		}
	}
	return ""
}

// command is what an image starts.
type command struct {
	// program is empty if the image starts nothing but a launcher or a shell, as base images do.
	program string
	// fixed are its arguments in the entry point, and defaults those that any others replace.
	fixed, defaults []string
}

func (i Image) command() (command, error) {
	argv := slices.Concat(i.config.Entrypoint, i.config.Cmd)
	defaults := len(i.config.Cmd)
	for len(argv) > 0 {
		switch path.Base(argv[0]) {
		case "go-runner", "tini", "tini-static", "dumb-init", "catatonit":
			// These only start the next word that is no flag, and the daemon does their job.
			for argv = argv[1:]; len(argv) > 0 && strings.HasPrefix(argv[0], "-"); {
				argv = argv[1:]
			}
		case "env", "gosu", "su-exec", "setpriv", "busybox", "nice", "nohup", "stdbuf", "timeout":
			return command{}, fmt.Errorf("it starts its program through %s, which would look for that on the host", argv[0])
		case "sh", "bash", "ash", "dash":
			if len(argv) == 1 {
				return command{}, nil
			}
			if len(argv) < 3 || argv[1] != "-c" || strings.ContainsAny(argv[2], "$`\"'\\;&|<>(){}*?~#\n") {
				return command{}, fmt.Errorf("it starts a shell script (%s), which needs a container", strings.Join(argv, " "))
			}
			// This is what a Dockerfile makes of a command that is not written as a list.
			inDefaults := len(argv)-2 <= defaults
			argv, defaults = strings.Fields(strings.TrimPrefix(argv[2], "exec ")), 0
			if inDefaults {
				defaults = len(argv)
			}
		default:
			split := max(1, len(argv)-defaults)
			return command{program: argv[0], fixed: argv[1:split], defaults: argv[split:]}, nil
		}
	}
	return command{}, nil
}

// Program returns the executable that the reference stands for: the one that it names, else the one
// that the image starts, else the one that is called as the component. A developer's image is often
// the stock one with a program added, which is why the component's name comes last.
func (i Image) Program(reference Reference, component string) (string, error) {
	file, err := i.program(reference.Program, component)
	if err != nil {
		return "", fmt.Errorf("image %s: %w; name the program to run, as in %[1]s#/bin/%[3]s", reference.Image, err, component)
	}
	if _, err := i.loader(file); err != nil {
		return "", fmt.Errorf("image %s: %s %w", reference.Image, i.Inside(file), err)
	}
	return file, nil
}

func (i Image) program(name, component string) (string, error) {
	if name == "" {
		started, err := i.command()
		if err != nil {
			return "", err
		}
		name = cmp.Or(started.program, component)
	}
	candidates, missing := []string{name}, "it has no executable file "+name
	if !strings.Contains(name, "/") {
		candidates, missing = nil, "it has no "+name+" on its PATH"
		for _, dir := range filepath.SplitList(cmp.Or(i.variable("PATH"), DefaultPath)) {
			candidates = append(candidates, path.Join(dir, name))
		}
	}
	for _, candidate := range candidates {
		file := i.onHost(candidate)
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 {
			continue
		}
		if !isELF(file) {
			// On the host, a script would start the host's programs in place of the image's.
			return "", fmt.Errorf("%s is a script or other file that needs a container, not a Linux executable", i.Inside(file))
		}
		return file, nil
	}
	return "", errors.New(missing)
}
