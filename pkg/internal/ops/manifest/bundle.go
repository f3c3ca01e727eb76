// Package manifest reads users' Kubernetes manifests and applies them to a cluster.
package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// Bundle is a set of objects to apply. A nil Bundle is empty.
type Bundle struct {
	// Unread are the subdirectories with manifests that were skipped, as kubectl skips them.
	Unread []string
	// AwaitAdmission is for a cluster that runs admission plugins. Without those, no probe can succeed.
	AwaitAdmission bool
	// AwaitQuotas is for a cluster that runs the quota controller. Without it, no ResourceQuota is enforced.
	AwaitQuotas bool
	// RetryWebhooks is for a cluster whose pods serve webhooks. Such a server may listen before it has all its handlers.
	RetryWebhooks bool
	objects       []object
}

// Len returns the number of objects.
func (b *Bundle) Len() int {
	if b == nil {
		return 0
	}
	return len(b.objects)
}

// Read reads files, kustomization directories, and the .yaml, .yml and .json files directly in other
// directories. It returns a bundle for each path, to be applied in that order. It runs the checks that need no
// cluster, and reports all problems together. A path without objects is an error.
func Read(paths []string) ([]*Bundle, error) {
	var (
		bundles  []*Bundle
		problems []error
	)
	for _, path := range paths {
		documents, unread, err := readPath(path)
		if err == nil && len(documents) == 0 {
			err = fmt.Errorf("%s has no objects; check the path", path)
		}
		bundle := &Bundle{Unread: unread}
		bundles, problems = append(bundles, bundle), append(problems, err, bundle.add(documents))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	moveNeededForward(bundles)
	for _, bundle := range bundles {
		// A subdirectory may be among the paths itself.
		bundle.Unread = slices.DeleteFunc(bundle.Unread, func(dir string) bool {
			return slices.ContainsFunc(paths, func(path string) bool { return filepath.Clean(path) == dir })
		})
	}
	return bundles, nil
}

// FromText is Read for texts, which may be empty. The source names them in errors.
func FromText(source string, texts []string) (*Bundle, error) {
	var (
		bundle   Bundle
		problems []error
	)
	for i, text := range texts {
		documents, err := yamldoc.Read(fmt.Sprintf("%s[%d]", source, i), strings.NewReader(text))
		problems = append(problems, err, bundle.add(documents))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return &bundle, nil
}

func (b *Bundle) add(documents []yamldoc.Document) error {
	var problems []error
	for _, d := range documents {
		o, err := newObject(d)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", d.Source, err))
			continue
		}
		b.objects = append(b.objects, o)
	}
	return errors.Join(problems...)
}

// readPath returns the documents that it could read, also with an error.
func readPath(path string) (documents []yamldoc.Document, unread []string, err error) {
	files, unread, err := listPath(path)
	problems := []error{err}
	for _, file := range files {
		read, err := yamldoc.ReadPath(file)
		documents, problems = append(documents, read...), append(problems, err)
	}
	return documents, unread, errors.Join(problems...)
}

// listPath returns the files or the kustomization to read, and the subdirectories with manifests.
func listPath(path string) (files, unread []string, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.Contains(path, "://"):
		return nil, nil, errors.New("manifests are not read from URLs; download the file and give its path")
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	case err != nil:
		return nil, nil, err
	case !info.IsDir():
		return []string{path}, nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(entries, isKustomization) {
		return []string{path}, nil, nil
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if !entry.IsDir() && yamldoc.HasExtension(entry.Name()) {
			files = append(files, child)
		} else if !strings.HasPrefix(entry.Name(), ".") && containsManifests(child) {
			unread = append(unread, child)
		}
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("%s has no kustomization.yaml and no .yaml, .yml or .json file; subdirectories are not read, so name each one", path)
	}
	return files, unread, nil
}

func isKustomization(entry fs.DirEntry) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name())
}

// containsManifests searches a directory, or a link to one, recursively. It skips what it cannot read.
func containsManifests(dir string) (found bool) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if found = err == nil && !entry.IsDir() && (yamldoc.HasExtension(entry.Name()) || isKustomization(entry)); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
