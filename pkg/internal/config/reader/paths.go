package reader

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
)

func (r *Reader) expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home := r.Sources.Getenv("HOME")
	if home == "" {
		return "", fmt.Errorf("cannot expand %s, as HOME is not set; give the full path", path)
	}
	return filepath.Join(home, path[1:]), nil
}

// Absolute resolves a path against the working directory, which components do not share.
func (r *Reader) Absolute(path string) (string, error) {
	path, err := r.expandHome(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// ExistingFile returns the absolute path of a file that must be there.
func (r *Reader) ExistingFile(path string) (string, error) {
	path, err := r.Absolute(path)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s does not exist (a relative path starts at the working directory)", path)
	case err != nil:
		return "", err
	case info.IsDir():
		return "", fmt.Errorf("%s is a directory; name a file", path)
	}
	return path, nil
}

// ResolvePaths makes a field's path, or each of its list, absolute.
func (r *Reader) ResolvePaths(origin string, field reflect.Value) {
	if field.Kind() == reflect.Slice {
		for index := range field.Len() {
			r.ResolvePaths(origin, field.Index(index))
		}
		return
	}
	resolved, err := r.PathOrURL(field.String())
	if err != nil {
		r.Fail(origin, err)
	}
	field.SetString(resolved)
}

// PathOrURL makes a path absolute, and leaves a URL as it is.
func (r *Reader) PathOrURL(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("the path is empty")
	case strings.Contains(text, "://"):
		return text, nil
	}
	return r.Absolute(text)
}

// MakeAbsolute resolves a path in place, unless it is empty. The file need not exist yet.
func (r *Reader) MakeAbsolute(where string, path *string) {
	if *path == "" {
		return
	}
	var err error
	if *path, err = r.Absolute(*path); err != nil {
		r.Fail(where, err)
	}
}
