// Package snapshot saves a cluster's objects to a YAML file and restores them, using only the API. Both directions stream:
// memory holds a few pages of objects, and a restore adds an index of a few hundred bytes per object.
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

// File is a snapshot that has been read and checked for truncation.
type File struct {
	// spool is an unlinked temporary file with the objects as JSON, so that what is restored is what was checked.
	spool   *os.File
	entries []entry
	byUID   map[types.UID]int
	latest  time.Time
	// warnings are printed when the restore starts.
	warnings []string
	// HasChanges is true of a recording, of which this is the first state.
	HasChanges bool
}

// The errors of a file that is whole, but has nothing to restore.
var (
	ErrNoObjects     = errors.New("it holds no object to restore; make a snapshot with `kwokctl snapshot save --format k8s`")
	ErrOnlyWorkloads = errors.New("it is from `kwokctl record`, which keeps only what `kwokctl replay` needs: use that command")
)

// entry is what stays in memory of an object.
type entry struct {
	kind       *schema.GroupVersionKind
	offset     int64
	length     int
	references []types.UID
}

// objectHeader is the part of an object that Check reads.
type objectHeader struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Status            statusSummary `json:"status"`
}

// Check reads the file at path, and needs no cluster. Relative times count from now. The caller closes the result.
func Check(ctx context.Context, path string, now time.Time) (*File, error) {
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
		err = file.read(ctx, source, now)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return file, nil
}

// Len returns the number of objects, not counting those that every cluster creates itself.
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
	clock  relativeTimes
	// last and previous are the last two objects that are not between a header and a trailer.
	last, previous objectHeader
	recording      bool
}

func (f *File) read(ctx context.Context, source io.Reader, now time.Time) error {
	text, err := decompress(source)
	if err != nil {
		return err
	}
	x := indexer{
		File: f, out: bufio.NewWriter(f.spool), clock: newRelativeTimes(now),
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
		return ErrNoObjects
	case x.recording:
		f.HasChanges = true
	case looksTruncated(x.last, x.previous):
		return fmt.Errorf("%w: its last object, %s %q, lacks the uid or status that a server gives; copy it again", errTruncated, x.last.Kind, x.last.Name)
	case x.last.Kind != "":
		f.warnings = append(f.warnings, "the file has no end mark, so a cut at the end of a line may go unnoticed: compare the number of objects with its source")
	}
	return x.out.Flush()
}

// looksTruncated reports whether the last object lacks uid or status. A saved object has sorted keys, so those come last.
func looksTruncated(last, previous objectHeader) bool {
	if last.CreationTimestamp.IsZero() {
		return false
	}
	group := last.GroupVersionKind().Group
	alwaysHasStatus := last.TypeMeta == previous.TypeMeta && previous.Status.present && (group == "" || group == "apps" || group == "batch")
	return last.UID == "" && previous.UID != "" || alwaysHasStatus && !last.Status.present
}

func (x *indexer) addChunk(c chunk) error {
	if x.recording {
		return nil
	}
	if c.marks.Content == WorkloadRecording {
		return ErrOnlyWorkloads
	}
	objects, err := c.objects()
	if err != nil {
		return err
	}
	for _, data := range objects {
		saved := data
		if !c.marked || c.marks.Content == Recording {
			data = x.clock.fill(data)
		}
		var object objectHeader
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
		// A relative time suits any clock.
		if bytes.Equal(data, saved) {
			x.latest = later(x.latest, later(object.CreationTimestamp.Time, object.Status.latest))
		}
		if err := x.add(object, data); err != nil {
			return fmt.Errorf("make a temporary copy: %w; set TMPDIR to a directory with room for it", err)
		}
	}
	return nil
}

func (x *indexer) add(object objectHeader, data []byte) error {
	kind := object.GroupVersionKind()
	if IsClusterManaged(kind.GroupKind(), &object.ObjectMeta) {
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
	// If an object appears twice, the last one wins.
	name := kind.GroupKind().String() + "/" + object.Namespace + "/" + object.Name
	index, repeated := x.byName[name]
	if !repeated {
		index = len(x.entries)
		x.byName[name], x.entries = index, append(x.entries, entry{})
	}
	x.entries[index] = added
	// An object that was duplicated in an editor has the UID of its original.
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

// relativeTimes turns the relative times of kwok's exports into timestamps.
type relativeTimes struct {
	start   time.Time
	pattern *regexp.Regexp
}

func newRelativeTimes(start time.Time) relativeTimes {
	return relativeTimes{start, regexp.MustCompile(`\$\(time-offset-nanosecond [-+]?\d+\)`)}
}

func (p relativeTimes) fill(data []byte) []byte {
	return p.pattern.ReplaceAllFunc(data, func(match []byte) []byte {
		// On overflow, ParseInt returns the nearest value that fits.
		offset, _ := strconv.ParseInt(string(match[bytes.IndexByte(match, ' ')+1:len(match)-1]), 10, 64)
		// Every time field accepts this format. Most drop fractions of a second, which would then look like a change.
		return p.start.Add(time.Duration(offset)).Truncate(time.Second).UTC().AppendFormat(nil, metav1.RFC3339Micro)
	})
}
