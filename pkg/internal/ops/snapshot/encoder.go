package snapshot

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The first and last lines of our files, and the line before the last of a recording.
// They are comments, so other tools ignore them.
const (
	header       = "# kwokctl snapshot: whole only if it ends with the end mark"
	trailer      = "# end of kwokctl snapshot"
	lengthPrefix = "# recorded for "
)

// Content says what one of our files holds. It is the file's second line.
type Content string

// The kinds of content. A recording has relative times, and changes after its objects.
const (
	Objects           Content = ""
	Recording         Content = "# a recording of objects, for kwokctl snapshot replay"
	WorkloadRecording Content = "# a recording of workloads, for kwokctl replay"
)

// Marks are what the comments of one of our files say.
type Marks struct {
	Content Content
	// Length is how long a recording took.
	Length time.Duration
}

func (m *Marks) read(comment string) {
	if content := Content(comment); content == Recording || content == WorkloadRecording {
		m.Content = content
	} else if text, found := strings.CutPrefix(comment, lengthPrefix); found {
		m.Length, _ = time.ParseDuration(text) // Any other text is a user's comment.
	}
}

// Encoder writes one of our files.
type Encoder struct {
	// out keeps its first error, and returns it from Flush.
	out        *bufio.Writer
	compressed *gzip.Writer
	// Size counts the documents' bytes before compression.
	Size int64
}

// NewEncoder compresses if the name ends in .gz or .tgz.
func NewEncoder(file io.Writer, name string, content Content) *Encoder {
	e := &Encoder{}
	if extension := filepath.Ext(name); extension == ".gz" || extension == ".tgz" {
		e.compressed = gzip.NewWriter(file)
		file = e.compressed
	}
	e.out = bufio.NewWriter(file)
	_, _ = fmt.Fprintln(e.out, strings.TrimSpace(header+"\n"+string(content)))
	return e
}

// Encode writes one document.
func (e *Encoder) Encode(object *unstructured.Unstructured) error {
	data, err := encode(object)
	if err == nil {
		e.Size += int64(len(data))
		_, err = fmt.Fprintf(e.out, "---\n%s", data)
	}
	return err
}

// Flush passes all that was encoded on to the file.
func (e *Encoder) Flush() error {
	if err := e.out.Flush(); err != nil || e.compressed == nil {
		return err
	}
	return e.compressed.Flush()
}

// Close writes the end mark, after a recording's length if there is one. It leaves the file open.
func (e *Encoder) Close(length time.Duration) error {
	if length > 0 {
		_, _ = fmt.Fprintln(e.out, lengthPrefix+length.String())
	}
	_, _ = fmt.Fprintln(e.out, trailer)
	if e.compressed == nil {
		return e.out.Flush()
	}
	return cmp.Or(e.out.Flush(), e.compressed.Close())
}
