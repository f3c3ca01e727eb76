package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// file is one kubeconfig of the user's list, as it was read.
type file struct {
	path   string // As the user gave it. Relative references and kubectl's lock go by this.
	target string // With links resolved. Writes go here, so that links stay.

	info    fs.FileInfo // Nil if the file is missing.
	data    []byte
	config  *clientcmdapi.Config // Empty if the file is missing or has a problem.
	problem error                // Why it cannot be used.

	locked  bool // We hold the lock on its directory.
	discard bool // Remove the file rather than write it.
}

// fileList is in kubectl's order of precedence: the first file to set a value wins.
type fileList []*file

// locate finds the files behind paths, without duplicates and without /dev/null,
// which by convention means "no kubeconfig".
func locate(paths []string) fileList {
	var list fileList
	for _, path := range paths {
		f := &file{path: path, config: clientcmdapi.NewConfig()}
		var err error
		if f.target, err = resolve(path, maxLinks); err != nil {
			f.target, f.problem = path, fmt.Errorf("kubeconfig %s cannot be reached: %w; correct the path", path, err)
		}
		repeated := list.first(func(other *file) bool { return other.target == f.target }) != nil
		if !repeated && !sameFile(path, os.DevNull) {
			list = append(list, f)
		}
	}
	return list
}

func (f *file) load() error {
	info, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		f.info = info
		if !info.Mode().IsRegular() {
			return fmt.Errorf("kubeconfig %s is not a regular file; give the path of one", f.path)
		}
		if err := checkSize(f.path, info.Size()); err != nil {
			return err
		}
		f.data, err = os.ReadFile(f.target)
	}
	if err != nil {
		return fmt.Errorf("kubeconfig %s cannot be read: %w; check its permissions", f.path, err)
	}
	config, err := clientcmd.Load(f.data)
	if err != nil {
		// On a repeated name clientcmd goes on to print every entry, tokens included.
		cause, _, _ := strings.Cut(err.Error(), " in list: ")
		return fmt.Errorf("kubeconfig %s is broken: %s; repair it or move it away", f.path, cause)
	}
	f.config = config
	return nil
}

func (f *file) exists() bool { return f.info != nil }

// defines reports whether f has a context, cluster or user of that name.
func (f *file) defines(name string) bool {
	return f.config.Contexts[name] != nil || f.config.Clusters[name] != nil || f.config.AuthInfos[name] != nil
}

// mayMention reports whether name could be in f, even if f could not be parsed.
func (f *file) mayMention(name string) bool {
	return errors.Is(f.problem, fs.ErrPermission) || bytes.Contains(f.data, []byte(name))
}

// refersTo reports whether a path written in f means the given absolute path.
func (f *file) refersTo(reference, path string) bool {
	reference = clientcmdapi.ResolvePath(reference, filepath.Dir(f.path))
	if reference == path {
		return true
	}
	a, errA := resolve(reference, maxLinks)
	b, errB := resolve(path, maxLinks)
	return errA == nil && errB == nil && a == b
}

// primary is where kubectl puts new entries and the current context. No file
// before it exists, so what it says wins.
func (l fileList) primary() *file {
	if f := l.first((*file).exists); f != nil {
		return f
	}
	return l[len(l)-1]
}

// definer returns the file that a reference to name in from resolves to.
func (l fileList) definer(name string, from *file) *file {
	if from.defines(name) {
		return from
	}
	return l.first(func(f *file) bool { return f.defines(name) })
}

func (l fileList) first(match func(*file) bool) *file {
	if i := slices.IndexFunc(l, match); i >= 0 {
		return l[i]
	}
	return nil
}

func (l fileList) filter(match func(*file) bool) fileList {
	return slices.DeleteFunc(slices.Clone(l), func(f *file) bool { return !match(f) })
}

func (l fileList) problems() error {
	var problems []error
	for _, f := range l {
		problems = append(problems, f.problem)
	}
	return errors.Join(problems...)
}
