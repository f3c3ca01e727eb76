// Package stageset reads the stage sets that ship inside the program.
package stageset

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/kustomize"
)

const (
	root          = "stage"
	kustomization = "kustomization.yaml"
)

// Names returns the whole sets, such as fast, and then the parts, such as pod/fast.
func Names() []string {
	var names []string
	for _, pattern := range []string{"*", "*/*"} {
		// Glob fails only on a malformed pattern.
		found, _ := fs.Glob(kustomize.Files, path.Join(root, pattern, kustomization))
		for _, file := range found {
			names = append(names, strings.TrimPrefix(path.Dir(file), root+"/"))
		}
	}
	return names
}

// YAML returns the stages of the named sets as one stream. Unlike a build by kustomize, it keeps their comments.
func YAML(names ...string) ([]byte, error) {
	var documents [][]byte
	// A stage's file has its name.
	type origin struct{ set, file string }
	origins := map[string]origin{}
	for _, name := range names {
		if !slices.Contains(Names(), name) {
			return nil, fmt.Errorf("there is no stage set %q: use one of %s", name, strings.Join(Names(), ", "))
		}
		files, err := filesOf(path.Join(root, name))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			stage := strings.TrimSuffix(path.Base(file), ".yaml")
			if earlier, seen := origins[stage]; seen && earlier.file == file {
				continue
			} else if seen {
				return nil, fmt.Errorf("the sets %s and %s each have a stage %s: give one of them", earlier.set, name, stage)
			}
			origins[stage] = origin{set: name, file: file}
			text, err := kustomize.Files.ReadFile(file)
			if err != nil {
				return nil, err
			}
			documents = append(documents, slices.Concat([]byte("---\n"), text))
		}
	}
	return bytes.Join(documents, nil), nil
}

// filesOf follows a kustomization's resources, which is all that ours have.
func filesOf(dir string) ([]string, error) {
	text, err := kustomize.Files.ReadFile(path.Join(dir, kustomization))
	if err != nil {
		return nil, err
	}
	var listing struct {
		Resources []string `json:"resources"`
	}
	if err := yaml.Unmarshal(text, &listing); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	var files []string
	for _, resource := range listing.Resources {
		found := []string{path.Join(dir, resource)}
		if path.Ext(resource) == "" {
			if found, err = filesOf(found[0]); err != nil {
				return nil, err
			}
		}
		files = append(files, found...)
	}
	return files, nil
}
