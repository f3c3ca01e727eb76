// Package recording writes and reads recordings in kwok's format: a cluster's objects, and then their changes as ResourcePatches.
package recording

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

const (
	patchAPIVersion = "action.kwok.x-k8s.io/v1alpha1"
	patchKind       = "ResourcePatch"

	// A reader holds a file's documents in memory. A recorder stops sooner, so that the last change still fits.
	maxSize         = 2 << 30
	maxRecordedSize = 1 << 30
	maxLength       = 10 * 366 * 24 * time.Hour
)

type method string

const (
	// methodCreate has the whole object, which replaces any other of that name.
	methodCreate method = "create"
	methodPatch  method = "patch"
	methodDelete method = "delete"
)

// resourcePatch is one change in a file.
type resourcePatch struct {
	metav1.TypeMeta `json:",inline"`
	Resource        resourceName    `json:"resource"`
	Target          objectName      `json:"target"`
	At              time.Duration   `json:"durationNanosecond"`
	Method          method          `json:"method"`
	Template        json.RawMessage `json:"template,omitempty"`

	line int
}

type resourceName struct {
	Group    string `json:"group,omitempty"`
	Version  string `json:"version"`
	Resource string `json:"resource"`
}

type objectName struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

func (p *resourcePatch) check() error {
	switch {
	case p.Resource.Version == "" || p.Resource.Resource == "" || p.Target.Name == "":
		return errors.New("it lacks resource.version, resource.resource or target.name")
	case p.At < 0 || p.At > maxLength:
		return errors.New("its durationNanosecond is not between 0 and ten years")
	case !slices.Contains([]method{methodCreate, methodPatch, methodDelete}, p.Method):
		return fmt.Errorf("its method is %.40q, and not create, patch or delete", p.Method)
	case p.Method != methodDelete && (len(p.Template) == 0 || p.Template[0] != '{'):
		return errors.New("its template is missing, or not an object")
	}
	return nil
}

func (p *resourcePatch) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource(p.Resource)
}

// File is a recording in memory.
type File struct {
	snapshot.Marks
	// first is the first state, and patches are ordered by time.
	first   []snapshot.Document
	patches []resourcePatch
}

// Changes counts the changes after the first state.
func (f *File) Changes() int { return len(f.patches) }

// Read reads a whole file, whose relative times count from start.
func Read(input io.Reader, start time.Time) (*File, error) {
	f, size := &File{}, int64(0)
	for document, err := range snapshot.Documents(input, start, &f.Marks) {
		if err != nil {
			return nil, err
		}
		if size += int64(len(document.JSON)); size > maxSize {
			return nil, fmt.Errorf("it is past the limit of %d GiB: record a shorter time, or fewer resources", maxSize>>30)
		}
		if err := f.add(document); err != nil {
			return nil, fmt.Errorf("the document that starts on line %d: %w; correct it, or copy the file again", document.Line, err)
		}
	}
	// kwok's files are only nearly in order.
	slices.SortStableFunc(f.patches, func(a, b resourcePatch) int { return cmp.Compare(a.At, b.At) })
	if f.Length = min(f.Length, maxLength); len(f.patches) > 0 {
		f.Length = max(f.Length, f.patches[len(f.patches)-1].At)
	}
	return f, nil
}

func (f *File) add(document snapshot.Document) error {
	patch := resourcePatch{line: document.Line}
	if err := json.Unmarshal(document.JSON, &patch.TypeMeta); err != nil {
		return err
	}
	switch {
	case patch.Kind != patchKind && len(f.patches) > 0:
		return fmt.Errorf("it comes after a %s, but is not one", patchKind)
	case patch.Kind != patchKind:
		f.first = append(f.first, document)
		return nil
	case patch.APIVersion != patchAPIVersion:
		return fmt.Errorf("its apiVersion is not %s", patchAPIVersion)
	}
	if err := json.Unmarshal(document.JSON, &patch); err != nil {
		return err
	}
	f.patches = append(f.patches, patch)
	return patch.check()
}
