package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/templates"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// Template is a Go template that gives the manifests of one row.
type Template struct {
	path, text string
	compiled   *templates.Template
}

// ReadTemplate reads and compiles a file.
func ReadTemplate(path string) (*Template, error) {
	text, err := yamldoc.ReadText(path)
	if err != nil {
		return nil, err
	}
	compiled, err := templates.Compile(path, string(text), templates.Options{Host: true})
	return &Template{path: path, text: string(text), compiled: compiled}, err
}

func (t *Template) mentions(heading string) bool {
	return t != nil && (strings.Contains(t.text, "."+strings.ToLower(heading)) || strings.Contains(t.text, `"`+strings.ToLower(heading)+`"`))
}

func (t *Template) render(h *header, j *job) ([]*unstructured.Unstructured, error) {
	values := object{}
	for i, heading := range h.cells {
		values[strings.ToLower(heading)] = j.cell(&column{index: i})
	}
	values["cpu"], values["memory"], values[gpuResource] = "0", "0", "0"
	for i, c := range h.resources {
		values[c.Field] = cmp.Or(j.amounts[i], "0")
	}
	values[nameField], values[namespaceField], values[queueField], values[priorityField] = j.name, j.namespace, j.queue, j.priorityClass
	values[submitField], values[durationField], values[podsField] = j.submit.String(), j.duration.String(), j.pods
	values[gpuField], values["resources"] = values[gpuResource], j.resources(h)

	text, err := t.compiled.Render(values, nil)
	if err != nil {
		return nil, err
	}
	if before, _, found := bytes.Cut(text, []byte("<no value>")); found {
		line := before[bytes.LastIndexByte(before, '\n')+1:]
		return nil, fmt.Errorf("%s: the value after %q is not a column: write its header in lower case, as in {{ .name }}", t.path, bytes.TrimSpace(line))
	}
	objects, err := manifest.Parse(t.path, text)
	if err == nil && len(objects) == 0 {
		err = errors.New(t.path + " gives no object: make it give at least one for each row")
	}
	return objects, err
}
