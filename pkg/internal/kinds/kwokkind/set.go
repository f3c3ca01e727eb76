package kwokkind

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// Set says where each kind comes from. None comes from both.
type Set struct {
	// Files are the objects from the configuration files, in their order.
	Files []Object
	// FromAPI are the names of the kinds that are read from the API.
	FromAPI []string
}

// InFiles returns the objects of one kind from the configuration files.
func InFiles[T Object](set Set) []T {
	var objects []T
	for _, object := range set.Files {
		if typed, is := object.(T); is {
			objects = append(objects, typed)
		}
	}
	return objects
}

// InAPI reports whether a kind is read from the API.
func InAPI[T Object](set Set) bool { return slices.Contains(set.FromAPI, kindOf[T]().Name) }

// Marshal returns objects as the file that ReadFile reads.
func Marshal(objects []Object) ([]byte, error) {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		var err error
		if documents[i], err = yaml.Marshal(object); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// ReadFile reads the objects that a cluster keeps. A cluster that has none has no file.
func ReadFile(path string) ([]Object, error) {
	documents, err := yamldoc.ReadPath(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	objects := make([]Object, len(documents))
	for i, d := range documents {
		kind, known := Named(d.Kind)
		if !known {
			return nil, fmt.Errorf("%s: %q is not one of kwok's kinds; remove the document", d.Source, d.Kind)
		}
		if _, err := d.Decode(kind.Empty); err != nil {
			return nil, err
		}
		objects[i] = kind.Empty
	}
	return objects, nil
}
