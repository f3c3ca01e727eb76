package runimage

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

const (
	// programDir is on the PATH, so that kubectl exec and probes find a program by its name.
	programDir     = "/usr/local/bin"
	linkStatically = "or link the program statically, as with CGO_ENABLED=0"
)

// programImage has no ID. Its errors read as a sentence after the program's path.
func programImage(ctx context.Context, source string) (Image, error) {
	file, err := filepath.EvalSymlinks(source)
	if err != nil {
		return Image{}, fmt.Errorf("cannot be read: %w", err)
	}
	loader, err := loaderOf(file)
	if err != nil {
		return Image{}, err
	}
	if err := unix.Access(file, unix.X_OK); err != nil {
		return Image{}, errors.New("is not executable; run chmod +x on it, and keep it on a file system without noexec")
	}
	target := path.Join(programDir, filepath.Base(source))
	image := Image{Mounts: []sandbox.Mount{{Source: file, Target: target, ReadOnly: true}}, Env: withPath(nil), entrypoint: []string{target}, isProgram: true}
	if loader == "" {
		return image, nil
	}
	libraries, err := libraryMounts(ctx, loader, file)
	image.Mounts = append(image.Mounts, libraries...)
	return image, err
}

// loaderOf checks that a program is for this machine. A static one has no loader.
func loaderOf(file string) (string, error) {
	program, err := elf.Open(file)
	if err != nil {
		return "", fmt.Errorf("is damaged or still being written (%w); build it again", err)
	}
	defer func() { _ = program.Close() }()
	if program.Entry == 0 {
		return "", errors.New("is a library or an object file; name a program")
	}
	if program.OSABI != elf.ELFOSABI_NONE && program.OSABI != elf.ELFOSABI_LINUX {
		return "", errForeignSystem()
	}
	return imagestore.Interpreter(program)
}

func errForeignSystem() error {
	return fmt.Errorf("was built for another operating system; build it with GOOS=linux GOARCH=%s", runtime.GOARCH)
}

// listedLibrary matches a line of a loader's --list: "NAME => FILE (ADDRESS)", or "FILE (ADDRESS)" for one that is needed by its path.
var listedLibrary = regexp.MustCompile(`(?m)^\s*(?:(.+) => )?(/.*) \(0x[0-9a-f]+\)$`)

// libraryMounts asks the loader which files it would use, as ldd does. That runs none of the program's code.
func libraryMounts(ctx context.Context, loader, program string) ([]sandbox.Mount, error) {
	if _, err := os.Stat(loader); err != nil || !filepath.IsAbs(loader) {
		return nil, fmt.Errorf("needs the loader %s, which this machine lacks; install it, %s", loader, linkStatically)
	}
	var stderr bytes.Buffer
	list := exec.CommandContext(ctx, loader, "--list", program)
	list.Env, list.Stderr = []string{"LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}, &stderr
	output, err := list.Output()
	if err != nil || bytes.Contains(stderr.Bytes(), []byte("not found")) {
		cause, _, _ := strings.Cut(strings.TrimPrefix(stderr.String(), program+": "), "\n")
		if cause == "" {
			cause = err.Error()
		}
		return nil, fmt.Errorf("cannot be loaded on this machine (%s); install the library, %s", cause, linkStatically)
	}
	listed := listedLibrary.FindAllStringSubmatch(string(output), -1)
	// The container has no ld.so.cache, so all libraries go beside the C library, where the loader looks by default.
	dir := "/lib"
	for _, match := range listed {
		if name, file := match[1], match[2]; strings.HasPrefix(name, "libc.so") {
			dir = path.Dir(file)
		}
	}
	var mounts []sandbox.Mount
	for _, match := range append(listed, []string{"", loader, loader}) {
		name, file := match[1], match[2]
		target := path.Join(dir, name)
		if name == "" {
			target = file
		} else if path.IsAbs(name) {
			target = name
		}
		if slices.ContainsFunc(mounts, func(mount sandbox.Mount) bool { return mount.Target == target }) {
			continue
		}
		if file, err = filepath.EvalSymlinks(file); err != nil {
			return nil, fmt.Errorf("needs a library that cannot be read: %w", err)
		}
		mounts = append(mounts, sandbox.Mount{Source: file, Target: target, ReadOnly: true})
	}
	return mounts, nil
}
