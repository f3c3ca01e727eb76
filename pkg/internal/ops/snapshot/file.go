// Package snapshot copies a cluster's objects to a YAML file and back, through
// the API alone. Both directions stream: memory holds a few pages of objects,
// and in a restore some hundred bytes for each of the others.
package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// File is a snapshot that has been read to its end and found whole.
type File struct {
	// spool holds the objects as JSON, so that what is restored is what was checked. It has no name.
	spool   *os.File
	entries []entry
	byUID   map[types.UID]int
	// warnings wait for the restore.
	warnings []string
}

// entry is what stays in memory of an object.
type entry struct {
	kind       *schema.GroupVersionKind
	offset     int64
	length     int
	references []types.UID
}

// outline is the part of an object that a check looks at.
type outline struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Status            present `json:"status"`
}

// present is true for a field that is there, whatever it holds.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// Check reads the file at path, and needs no cluster. The caller closes the result.
func Check(ctx context.Context, path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	spool, err := os.CreateTemp("", "kwokctl-snapshot-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary copy of %s: %w; set TMPDIR to a directory with room for it", path, err)
	}
	file := &File{spool: spool, byUID: map[types.UID]int{}}
	if err = os.Remove(spool.Name()); err == nil {
		err = file.read(ctx, source)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, nil
}

// Len is the number of objects, less those that every cluster makes for itself.
func (f *File) Len() int { return len(f.entries) }

// Close frees the temporary space that the file takes.
func (f *File) Close() error { return f.spool.Close() }

func (f *File) json(index int) ([]byte, error) {
	data := make([]byte, f.entries[index].length)
	_, err := f.spool.ReadAt(data, f.entries[index].offset)
	return data, err
}

// indexer fills a File.
type indexer struct {
	*File
	out    *bufio.Writer
	size   int64
	kinds  map[schema.GroupVersionKind]*schema.GroupVersionKind
	byName map[string]int
	clock  placeholders
	// last and previous are the latest objects that no trailer vouches for.
	last, previous outline
	recording      bool
}

func (f *File) read(ctx context.Context, source io.Reader) error {
	text, err := decoded(source)
	if err != nil {
		return err
	}
	x := indexer{
		File: f, out: bufio.NewWriter(f.spool), clock: newPlaceholders(time.Now()),
		kinds: map[schema.GroupVersionKind]*schema.GroupVersionKind{}, byName: map[string]int{},
	}
	for chunk, err := range chunks(text) {
		if err == nil {
			err = x.addChunk(chunk)
		}
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	switch {
	case len(f.entries) == 0:
		return errors.New("it holds no object to restore; make a snapshot with `kwokctl snapshot save --format k8s`")
	case x.recording:
		f.warnings = append(f.warnings, "the file is a recording: its first state is restored, and its changes are not replayed")
	case lacksItsEnd(x.last, x.previous):
		return fmt.Errorf("%w: its last object, %s %q, lacks the uid or status that a server gives; copy it again", errCutShort, x.last.Kind, x.last.Name)
	case x.last.Kind != "":
		f.warnings = append(f.warnings, "the file has no end mark, so a cut at the end of a line may go unnoticed: compare the number of objects with its source")
	}
	return x.out.Flush()
}

// lacksItsEnd knows that keys are sorted in an object that came from a server.
func lacksItsEnd(last, previous outline) bool {
	if last.CreationTimestamp.IsZero() {
		return false
	}
	group := last.GroupVersionKind().Group
	alwaysHasStatus := last.TypeMeta == previous.TypeMeta && bool(previous.Status) && (group == "" || group == "apps" || group == "batch")
	return last.UID == "" && previous.UID != "" || alwaysHasStatus && !bool(last.Status)
}

func (x *indexer) addChunk(c chunk) error {
	if x.recording {
		return nil
	}
	objects, err := c.objects()
	if err != nil {
		return err
	}
	for _, data := range objects {
		if !c.marked {
			data = x.clock.fill(data)
		}
		var object outline
		if err := json.Unmarshal(data, &object); err != nil {
			return fmt.Errorf("the document that starts on line %d is not a Kubernetes object: %w", c.line, err)
		}
		if object.Kind == "ResourcePatch" && object.GroupVersionKind().Group == "action.kwok.x-k8s.io" {
			x.recording = true
			return nil
		}
		if object.Kind == "" || object.GroupVersionKind().Version == "" || object.Name == "" {
			return fmt.Errorf("the document that starts on line %d lacks an apiVersion, a kind or a metadata.name; is the file a snapshot, and whole?", c.line)
		}
		if !c.marked {
			x.previous, x.last = x.last, object
		}
		if err := x.add(object, data); err != nil {
			return fmt.Errorf("make a temporary copy: %w; set TMPDIR to a directory with room for it", err)
		}
	}
	return nil
}

func (x *indexer) add(object outline, data []byte) error {
	kind := object.GroupVersionKind()
	if isClustersOwn(kind.GroupKind(), &object.ObjectMeta) {
		return nil
	}
	if x.kinds[kind] == nil {
		x.kinds[kind] = &kind
	}
	added := entry{kind: x.kinds[kind], offset: x.size, length: len(data)}
	for start, end := range uidFields(data) {
		if uid := types.UID(data[start:end]); uid != object.UID {
			added.references = append(added.references, uid)
		}
	}
	// Of an object that is given twice, the last form counts.
	name := kind.GroupKind().String() + "/" + object.Namespace + "/" + object.Name
	index, repeated := x.byName[name]
	if !repeated {
		index = len(x.entries)
		x.byName[name], x.entries = index, append(x.entries, entry{})
	}
	x.entries[index] = added
	// A copy that someone made in an editor has the uid of its original.
	if _, taken := x.byUID[object.UID]; !taken && object.UID != "" {
		x.byUID[object.UID] = index
	}
	if x.size += int64(len(data)); x.size > maxSize || len(x.entries) > maxObjects {
		return fmt.Errorf("it is past the limit of %d objects or %d GiB; split it, or use the etcd format", maxObjects, maxSize>>30)
	}
	_, err := x.out.Write(data)
	return err
}

// Limits on a file's objects, which are spooled to disk as JSON.
const (
	maxObjects = 2_000_000
	maxSize    = 4 << 30
)

// placeholders turns the relative times of kwok's exports into timestamps.
type placeholders struct {
	start   time.Time
	pattern *regexp.Regexp
}

func newPlaceholders(start time.Time) placeholders {
	return placeholders{start, regexp.MustCompile(`\$\(time-offset-nanosecond [-+]?\d+\)`)}
}

func (p placeholders) fill(data []byte) []byte {
	return p.pattern.ReplaceAllFunc(data, func(match []byte) []byte {
		// Out of range, this is the nearest duration.
		offset, _ := strconv.ParseInt(string(match[bytes.IndexByte(match, ' ')+1:len(match)-1]), 10, 64)
		// Every field reads this form. Most drop a fraction, and would then take it for a change.
		return p.start.Add(time.Duration(offset)).Truncate(time.Second).UTC().AppendFormat(nil, metav1.RFC3339Micro)
	})
}
