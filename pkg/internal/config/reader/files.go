package reader

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/scope"
)

// readEach passes the documents of all files to read, in their order.
func (l *loader) readEach(read func(yamldoc.Document)) {
	paths := l.sources.Paths
	if first := l.sources.DefaultFile; first != "" && !slices.Contains(paths, first) {
		if _, err := os.Stat(first); !errors.Is(err, fs.ErrNotExist) {
			paths = append([]string{first}, paths...)
		}
	}
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], path) {
			l.fail("flag --config", errors.New("standard input can be read only once; give - once"))
			continue
		}
		documents, err := l.read(path)
		if err != nil {
			l.problems = append(l.problems, err)
		} else if len(documents) == 0 && path != l.sources.DefaultFile {
			l.warn("flag --config", path+" is empty")
		}
		l.documents = append(l.documents, documents...)
		if path == l.sources.DefaultFile {
			l.inDefaultFile = documents
		}
		for _, d := range documents {
			read(d)
		}
	}
}

func (l *loader) read(path string) ([]yamldoc.Document, error) {
	switch {
	case path == "":
		return nil, errors.New("flag --config: the path is empty")
	case path == "-" && l.sources.Stdin == nil:
		return nil, errors.New("flag --config: there is no standard input to read")
	case path == "-":
		return yamldoc.Read("standard input", l.sources.Stdin)
	case strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://"):
		return nil, fmt.Errorf("flag --config: %s is a URL; download it, or pipe it to --config -", path)
	}
	expanded, err := l.expandHome(path)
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
	return slices.Concat(own, kwokkind.Names(), slices.Sorted(maps.Keys(objectKinds())))
}

func (l *loader) readDocument(d yamldoc.Document) {
	switch kwokKind, isKwoks := kwokkind.Named(d.Kind); {
	case isKwoks:
		l.readKwokObject(d, kwokKind)
	case d.Kind == v1alpha1.KwokctlConfigurationKind:
		l.readConfiguration(d)
	case d.Kind == v1alpha1.KwokctlResourceKind:
		l.readResource(d)
	case d.Kind == v1alpha1.KwokConfigurationKind:
		l.readController(d)
	case objectKinds()[d.Kind] != nil:
		l.readObject(d, objectKinds()[d.Kind])
	case d.Kind == "Kustomization":
		l.warn(d.Source, "kind Kustomization is ignored; name its directory to have it built")
	case scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(d.APIVersion, d.Kind)):
		l.warn(d.Source, "kind "+d.Kind+" is ignored, as it is no configuration; create it with --apply or kubectl")
	case d.Kind == "":
		l.fail(d.Source, fmt.Errorf("the document has no kind; add \"kind: %s\"", v1alpha1.KwokctlConfigurationKind))
	case slices.Contains(unsupportedKinds(), d.Kind):
		l.refuse(d.Source+": kind "+d.Kind, "`kwokctl snapshot restore` loads the objects that a recording begins with")
	default:
		known := slices.Concat(unsupportedKinds(), kinds())
		l.warn(d.Source, fmt.Sprintf("unknown kind %q is ignored; the nearest known one is %q", d.Kind, nearest(d.Kind, known)))
	}
}

// decode reports a document's unknown fields and faults, and whether into can be used.
func (l *loader) decode(d yamldoc.Document, into any) bool {
	unknown, err := d.Decode(into)
	for _, field := range unknown {
		if widens := scope.Of(into).Check(field); widens != nil {
			l.fail(field.Where, widens)
		} else {
			l.reportUnknown(field)
		}
	}
	if err != nil {
		l.problems = append(l.problems, err)
	}
	return err == nil
}

// readConfiguration lays one document over what was read before. Its status is kwokctl's to write, and is dropped.
func (l *loader) readConfiguration(d yamldoc.Document) {
	var read v1alpha1.KwokctlConfiguration
	unknown, err := d.Decode(&read)
	if err != nil {
		l.problems = append(l.problems, err)
	}
	skipped := l.skippedOptions(d)
	for _, field := range unknown {
		if field.Parent != "options" || !slices.Contains(skipped, field.Name) {
			l.reportUnknown(field)
		}
	}
	if d.Has("metadata") {
		l.Cluster.ObjectMeta = read.ObjectMeta
	}
	l.mergeOwnComponents(d.Source, l.withoutGenerated(d.Source, read))
	fields := fieldsOf(&read.Options)
	for _, o := range options() {
		field := fields[o.field]
		switch {
		case !d.Has("options", o.field) || slices.Contains(skipped, o.field):
		case err != nil && field.IsZero():
			// A value of the wrong type is left zero, and has been reported.
		case isEmpty(field) || isZeroTime(o.field, field):
			l.setDefault(o)
		default:
			l.fields[o.field].Set(field)
			l.origins[o.field] = d.Source + ": options." + o.field
		}
	}
	l.mergePatches(d.Source, read.ComponentsPatches)
}

// isZeroTime reports whether a file gives 0 for one of the heartbeat's times, which in kwok means the default.
func isZeroTime(name string, field reflect.Value) bool {
	return slices.Contains(heartbeatFields(), name) && reflect.Indirect(field).IsZero()
}

func (l *loader) reportUnknown(field yamldoc.UnknownField) {
	known := field.Known
	if field.Parent == "options" {
		known = slices.Clone(known)
		for _, u := range unsupportedOptions() {
			known = append(known, u.field)
		}
	}
	switch {
	case slices.Contains(known, field.Name):
		if !field.Zero {
			l.refuse(field.Where, remedyFor(field.Name))
		}
	case field.Parent == "options" && !field.Zero && scope.Of(&v1alpha1.KwokConfiguration{}).Has(field.Name):
		l.fail(field.Where, fmt.Errorf("unknown field; move it to the options of a %s", v1alpha1.KwokConfigurationKind))
	case l.sources.Strict:
		l.fail(field.Where, fmt.Errorf("unknown field; the nearest known one is %q", nearest(field.Name, known)))
	default:
		l.warn(field.Where, fmt.Sprintf("unknown field is ignored; the nearest known one is %q", nearest(field.Name, known)))
	}
}

func (l *loader) expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home := l.sources.Getenv("HOME")
	if home == "" {
		return "", fmt.Errorf("cannot expand %s, as HOME is not set; give the full path", path)
	}
	return filepath.Join(home, path[1:]), nil
}

// absolute resolves a path against the working directory, which components do not share.
func (l *loader) absolute(path string) (string, error) {
	path, err := l.expandHome(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// existingFile returns the absolute path of a file that must be there.
func (l *loader) existingFile(path string) (string, error) {
	path, err := l.absolute(path)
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

// resolvePaths makes a field's path, or each of its list, absolute.
func (l *loader) resolvePaths(origin string, field reflect.Value) {
	if field.Kind() == reflect.Slice {
		for index := range field.Len() {
			l.resolvePaths(origin, field.Index(index))
		}
		return
	}
	resolved, err := l.reference(field.String())
	if err != nil {
		l.fail(origin, err)
	}
	field.SetString(resolved)
}

// reference resolves a path, and leaves a URL as it is.
func (l *loader) reference(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("the path is empty")
	case strings.Contains(text, "://"):
		return text, nil
	}
	return l.absolute(text)
}
