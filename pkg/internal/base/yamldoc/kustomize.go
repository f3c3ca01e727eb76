package yamldoc

import (
	"bytes"
	"fmt"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// build returns the objects of the kustomization in dir.
func build(dir string) ([]Document, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(userFiles{filesys.MakeFsOnDisk()}, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: build the directory as a kustomization: %w", dir, err)
	}
	var documents []Document
	for _, resource := range resources.Resources() {
		name := fmt.Sprintf("%s (%s %s)", dir, resource.GetKind(), resource.GetName())
		text, err := resource.AsYAML()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		built, err := Read(name, bytes.NewReader(text))
		if err != nil {
			return nil, err
		}
		for _, document := range built {
			document.rewritten = true
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// userFiles gives the files of a kustomization the encodings and the size limit of any other.
type userFiles struct {
	filesys.FileSystem
}

// ReadFile decodes YAML and JSON files. Others are a generator's data, whose bytes must not change.
func (u userFiles) ReadFile(path string) ([]byte, error) {
	file, err := u.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	read := readLimited
	if HasExtension(path) {
		read = readText
	}
	data, err := read(file)
	if err != nil {
		return nil, err
	}
	// kustomize expands aliases with no limit, in a file of any name.
	return data, CheckAliases(data)
}
