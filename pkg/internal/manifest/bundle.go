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

	"github.com/kwokctl/kwokctl/pkg/internal/document"
)

// Bundle is a set of objects to apply. A nil Bundle is empty.
type Bundle struct {
	objects []object
}

// Len returns the number of objects.
func (b *Bundle) Len() int {
	if b == nil {
		return 0
	}
	return len(b.objects)
}

// Read reads files, kustomization directories, and the .yaml, .yml and .json files directly in other
// directories. It checks what needs no cluster, and reports all problems together. A path that gives
// no object is one of them.
func Read(paths []string) (*Bundle, error) {
	var (
		bundle   Bundle
		problems []error
	)
	for _, path := range paths {
		documents, err := readPath(path)
		if err == nil && len(documents) == 0 {
			err = fmt.Errorf("%s has no objects; check the path", path)
		}
		problems = append(problems, err, bundle.add(documents))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return &bundle, nil
}

// FromText is Read for texts, which may be empty. The source names them in errors.
func FromText(source string, texts []string) (*Bundle, error) {
	var (
		bundle   Bundle
		problems []error
	)
	for i, text := range texts {
		documents, err := document.Read(fmt.Sprintf("%s[%d]", source, i), strings.NewReader(text))
		problems = append(problems, err, bundle.add(documents))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return &bundle, nil
}

func (b *Bundle) add(documents []document.Document) error {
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
func readPath(path string) ([]document.Document, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.Contains(path, "://"):
		return nil, errors.New("manifests are not read from URLs; download the file and give its path")
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return document.ReadPath(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name()) {
			return document.ReadPath(path)
		}
		if !entry.IsDir() && document.HasExtension(entry.Name()) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no kustomization.yaml and no .yaml, .yml or .json file; subdirectories are not read, so name each one", path)
	}
	var (
		documents []document.Document
		problems  []error
	)
	for _, file := range files {
		read, err := document.ReadPath(file)
		documents, problems = append(documents, read...), append(problems, err)
	}
	return documents, errors.Join(problems...)
}
