package imagestore

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const linkStatically = "link it statically, as with CGO_ENABLED=0, or use a base image that has its libraries"

func isELF(file string) bool {
	program, err := elf.Open(file)
	return err == nil && program.Close() == nil
}

// Loader returns the arguments that go before a dynamically linked program of an
// image, so that it gets the image's libraries. It is empty for any other program.
func Loader(program string) ([]string, error) {
	dir := DirOf(program)
	if dir == "" {
		return nil, nil
	}
	image, err := open(dir, "")
	if err != nil {
		return nil, err
	}
	argv, err := image.loader(program)
	if err != nil {
		return nil, fmt.Errorf("%s %w", program, err)
	}
	return argv, nil
}

// Interpreter returns the loader that a program for this machine asks for, which is empty for a static one.
// Its errors read as a sentence after the program's name.
func Interpreter(program *elf.File) (string, error) {
	if machine, known := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]; known && program.Machine != machine {
		return "", fmt.Errorf("was built for %s, not for this machine; build it with GOARCH=%s", program.Machine, runtime.GOARCH)
	}
	index := slices.IndexFunc(program.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
	if index < 0 {
		return "", nil
	}
	text, err := io.ReadAll(io.LimitReader(program.Progs[index].Open(), 4096))
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	return strings.TrimRight(string(text), "\x00"), nil
}

// loader returns errors that read as a sentence after the program's name.
func (i Image) loader(file string) ([]string, error) {
	program, err := elf.Open(file)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	defer func() { _ = program.Close() }()
	interpreter, err := Interpreter(program)
	if err != nil || interpreter == "" {
		return nil, err
	}
	if !exists(i.onHost(interpreter)) {
		return nil, fmt.Errorf("needs the loader %s, which the image lacks; %s", interpreter, linkStatically)
	}
	if len(program.Sections) > 0 {
		// Section 0 is reserved, but in conda-forge's Kubernetes it holds bytes that pass for the dynamic section.
		program.Sections[0].Type = elf.SHT_NULL
	}
	dirs := i.libraryDirs(file, program)
	needed, err := program.ImportedLibraries()
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	for _, library := range needed {
		// The loader would quietly take the host's. musl's loader is its own libc.so.
		if library != "libc.so" && !slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, library)) }) {
			return nil, fmt.Errorf("needs the library %s, which the image lacks; %s", library, linkStatically)
		}
	}
	// The loaders of glibc and musl both take this flag. A variable would reach the program's children too.
	return []string{i.onHost(interpreter), "--library-path", strings.Join(dirs, ":")}, nil
}

// libraryDirs lists, as they are on the host, the directories that the image's loader would search.
func (i Image) libraryDirs(file string, program *elf.File) []string {
	inside := filepath.SplitList(i.variable("LD_LIBRARY_PATH"))
	origin := filepath.Dir(i.Inside(file))
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		lists, _ := program.DynString(tag) // The caller reports a broken table.
		for _, list := range lists {
			inside = append(inside, filepath.SplitList(strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin).Replace(list))...)
		}
	}
	files, _ := os.ReadDir(i.onHost("/etc/ld.so.conf.d")) // Few images have it.
	for _, entry := range files {
		content, _ := os.ReadFile(i.onHost("/etc/ld.so.conf.d/" + entry.Name()))
		for line := range strings.Lines(string(content)) {
			if strings.HasPrefix(line, "/") {
				inside = append(inside, strings.TrimSpace(line))
			}
		}
	}
	triple := map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}[runtime.GOARCH]
	inside = append(inside, "/lib/"+triple, "/usr/lib/"+triple, "/lib64", "/usr/lib64", "/lib", "/usr/local/lib", "/usr/lib")

	var dirs []string
	for _, dir := range inside {
		if dir = i.onHost(dir); exists(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
