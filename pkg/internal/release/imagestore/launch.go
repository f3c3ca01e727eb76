package imagestore

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
)

// Process is how a program is started.
type Process struct {
	Path string
	// Args begin with the name that it is called by.
	Args []string
	// Env holds the variables that it gets on top of the host's.
	Env []string
	Dir string
}

// Launch completes the process of an unpacked program with what its image gives: the loader, the entry
// point's arguments and the variables. mounted turns the mount paths in a text into paths of the host.
func Launch(source string, p Process, mounted func(string) string) (Process, error) {
	reference, err := Parse(source)
	if err != nil {
		return p, err
	}
	dir := DirOf(p.Path)
	if dir == "" {
		return p, fmt.Errorf("%s is not out of the image %s; restart the component to fetch that", p.Path, reference.Image)
	}
	image, err := open(dir, "")
	if err != nil {
		return p, err
	}
	loader, err := Loader(p.Path)
	if err != nil {
		return p, err
	}
	var started command
	if reference.Program == "" {
		if started, err = image.command(); err != nil {
			return p, err
		}
	}
	if len(p.Args) > 1 {
		started.defaults = nil
	}

	launched := Process{Path: p.Path, Args: []string{p.Args[0]}, Dir: image.unlessOnHost(p.Dir)}
	if len(loader) > 0 {
		launched.Path, launched.Args = loader[0], append(loader, p.Path)
	}
	ofImage := func(value string) string {
		if translated := mounted(value); translated != value {
			return translated
		}
		return image.content(value)
	}
	launched.Args = slices.Concat(launched.Args, mapValues(slices.Concat(started.fixed, started.defaults), ofImage), mapValues(p.Args[1:], image.unlessOnHost))
	variables := slices.DeleteFunc(slices.Clone(image.config.Env), func(entry string) bool {
		// These describe the container's files, and would mislead a process of the host.
		return strings.HasPrefix(entry, "PATH=") || strings.HasPrefix(entry, "HOME=") || strings.HasPrefix(entry, "LD_")
	})
	launched.Env = append(mapValues(variables, ofImage), mapValues(p.Env, image.unlessOnHost)...)
	return launched, nil
}

// mapValues changes the value of each KEY=VALUE, and the whole of any other word.
func mapValues(argv []string, change func(string) string) []string {
	var changed []string
	for _, word := range argv {
		start := strings.Index(word, "=") + 1
		changed = append(changed, word[:start]+change(word[start:]))
	}
	return changed
}

// content returns the host's path of the file or filled directory that a value names in the image, or else the value.
func (i Image) content(value string) string {
	if !strings.ContainsAny(value, "./") || strings.Trim(value, "./") == "" {
		return value
	}
	file := i.onHost(value)
	if entries, err := os.ReadDir(file); !exists(file) || (err == nil && len(entries) == 0) {
		return value
	}
	return file
}

// unlessOnHost is content for the user's own values, which mean the host's file if there is one.
func (i Image) unlessOnHost(value string) string {
	if !path.IsAbs(value) || exists(value) {
		return value
	}
	return i.content(value)
}

// Beside translates a value that was read from a file. If that file is in an image, a path may name another file of the image.
func Beside(file, value string) string {
	dir := DirOf(file)
	if dir == "" {
		return value
	}
	return Image{Dir: dir}.unlessOnHost(value)
}
