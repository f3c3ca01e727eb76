package reader

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	kwokctlv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/scope"
)

// ReadEach passes the documents of all files to read, in their order.
func (r *Reader) ReadEach(read func(yamldoc.Document)) {
	paths := r.Sources.Paths
	if first := r.Sources.DefaultFile; first != "" && !slices.Contains(paths, first) {
		if _, err := os.Stat(first); !errors.Is(err, fs.ErrNotExist) {
			paths = append([]string{first}, paths...)
		}
	}
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], path) {
			r.Fail("flag --config", errors.New("standard input can be read only once; give - once"))
			continue
		}
		documents, err := r.Read(path)
		if err != nil {
			r.Problems = append(r.Problems, err)
		} else if len(documents) == 0 && path != r.Sources.DefaultFile {
			r.Warn("flag --config", path+" is empty")
		}
		r.Documents = append(r.Documents, documents...)
		if path == r.Sources.DefaultFile {
			r.InDefaultFile = documents
		}
		for _, d := range documents {
			read(d)
		}
	}
}

// Read returns the documents of one path of --config.
func (r *Reader) Read(path string) ([]yamldoc.Document, error) {
	switch {
	case path == "":
		return nil, errors.New("flag --config: the path is empty")
	case path == "-" && r.Sources.Stdin == nil:
		return nil, errors.New("flag --config: there is no standard input to read")
	case path == "-":
		return yamldoc.Read("standard input", r.Sources.Stdin)
	case strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://"):
		return nil, fmt.Errorf("flag --config: %s is a URL; download it, or pipe it to --config -", path)
	}
	expanded, err := r.expandHome(path)
	if err != nil {
		return nil, fmt.Errorf("flag --config: %w", err)
	}
	documents, err := yamldoc.ReadPath(expanded)
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return documents, err
}

// kinds lists those that a file may hold.
func kinds() []string {
	own := []string{v1alpha1.KwokctlConfigurationKind, v1alpha1.KwokConfigurationKind, v1alpha1.KwokctlResourceKind}
	return slices.Concat(own, kwokkind.Names(), slices.Sorted(maps.Keys(ObjectKinds())))
}

// ReadOther reads a document that the caller has no use for itself: it keeps an object of kwok's kinds, and reports any other.
func (r *Reader) ReadOther(d yamldoc.Document) {
	switch kwokKind, isKwoks := kwokkind.Named(d.Kind); {
	case isKwoks:
		r.readKwokObject(d, kwokKind)
	case d.Kind == "Kustomization":
		r.Warn(d.Source, "kind Kustomization is ignored; name its directory to have it built")
	case scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(d.APIVersion, d.Kind)):
		r.Warn(d.Source, "kind "+d.Kind+" is ignored, as it is no configuration; create it with --apply or kubectl")
	case d.Kind == "":
		r.Fail(d.Source, fmt.Errorf("the document has no kind; add \"kind: %s\"", v1alpha1.KwokctlConfigurationKind))
	case d.Kind == "ResourcePatch":
		r.Fail(d.Source, errors.New("kind ResourcePatch belongs to a recording, which is no configuration; give the file to `kwokctl replay` or `kwokctl snapshot replay`"))
	default:
		r.Warn(d.Source, fmt.Sprintf("unknown kind %q is ignored; the nearest known one is %q", d.Kind, yamldoc.Nearest(d.Kind, kinds())))
	}
}

// Decode reports a document's unknown fields and errors, and returns whether into can be used.
func (r *Reader) Decode(d yamldoc.Document, into any) bool {
	unknown, err := d.Decode(into)
	for _, field := range unknown {
		if widens := scope.Of(into).Check(field); widens != nil {
			r.Fail(field.Where, widens)
		} else {
			r.ReportUnknown(field)
		}
	}
	if err != nil {
		r.Problems = append(r.Problems, err)
	}
	return err == nil
}

// ReportUnknown records a warning for an unknown field, or a problem if it is not safe to ignore.
func (r *Reader) ReportUnknown(field yamldoc.UnknownField) {
	known := field.Known
	if field.Parent == "options" {
		known = slices.Clone(known)
		for _, u := range kwokcompat.UnsupportedOptions() {
			known = append(known, u.Field)
		}
	}
	switch {
	case slices.Contains(known, field.Name):
		if !field.Zero {
			r.Refuse(field.Where, kwokcompat.RemedyFor(field.Name))
		}
	case field.Parent == "options" && !field.Zero && scope.Of(&v1alpha1.KwokConfiguration{}).Has(field.Name):
		r.Fail(field.Where, fmt.Errorf("unknown field; move it to the options of a %s", v1alpha1.KwokConfigurationKind))
	case r.Sources.Strict:
		r.Fail(field.Where, fmt.Errorf("unknown field; the nearest known one is %q", yamldoc.Nearest(field.Name, known)))
	default:
		r.Warn(field.Where, fmt.Sprintf("unknown field is ignored; the nearest known one is %q", yamldoc.Nearest(field.Name, known)))
	}
}

// MergeController lays the options of one KwokConfiguration over those that were read before, and returns it. An invalid one is returned empty.
func (r *Reader) MergeController(d yamldoc.Document) (read v1alpha1.KwokConfiguration) {
	if !r.Decode(d, &read) {
		return v1alpha1.KwokConfiguration{}
	}
	merged := config.FieldsOf(&r.Controller)
	for name, field := range config.FieldsOf(&read.Options) {
		if d.Has("options", name) {
			merged[name].Set(field)
			r.ControllerSources[name] = d.Source
		}
	}
	return read
}

// CustomResource is an object of one of ObjectKinds.
type CustomResource interface {
	metav1.Object
	runtime.Object
}

// ObjectKinds returns an empty object of each of kwokctl's own kinds that a file may hold.
func ObjectKinds() map[string]CustomResource {
	return map[string]CustomResource{
		kwokctlv1alpha1.NodeRuleKind:  &kwokctlv1alpha1.NodeRule{},
		kwokctlv1alpha1.NodeFleetKind: &kwokctlv1alpha1.NodeFleet{},
		kwokctlv1alpha1.PodRuleKind:   &kwokctlv1alpha1.PodRule{},
	}
}
