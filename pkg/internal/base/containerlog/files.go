package containerlog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// RotatedName is the name that the file at path gets at its nth rotation. It keeps that until it is removed.
func RotatedName(path string, n int) string { return path + "." + strconv.Itoa(n) }

// Rotated returns the earlier files of the log at path, the oldest first.
func Rotated(path string) []string {
	entries, _ := os.ReadDir(filepath.Dir(path)) // Opening the log itself reports a failure.
	var numbers []int
	for _, entry := range entries {
		suffix, found := strings.CutPrefix(entry.Name(), filepath.Base(path)+".")
		if number, err := strconv.Atoi(suffix); found && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	var paths []string
	for _, number := range numbers {
		paths = append(paths, RotatedName(path, number))
	}
	return paths
}

// Files are the open files of one log, the oldest first. All but the last are complete.
type Files []*os.File

// Open opens a log that may be rotated meanwhile. The caller must close the files.
func Open(path string) (Files, error) {
	latest, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var files Files
	for _, name := range slices.Backward(Rotated(path)) {
		file, err := os.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			append(files, latest).Close()
			return nil, err
		}
		files = slices.Insert(files, 0, file)
	}
	// If latest has been rotated by now, it and the files after it are in the list.
	if index := files.Index(latest); index >= 0 {
		files[index:].Close()
		files = files[:index]
	}
	return append(files, latest), nil
}

// Index returns the position of a file that was opened separately, or -1.
func (f Files) Index(file *os.File) int {
	wanted, err := file.Stat()
	return slices.IndexFunc(f, func(other *os.File) bool {
		info, otherErr := other.Stat()
		return err == nil && otherErr == nil && os.SameFile(wanted, info)
	})
}

// Close closes them all.
func (f Files) Close() {
	for _, file := range f {
		_ = file.Close()
	}
}
