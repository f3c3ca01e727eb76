package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// headSize is how much of a file a format sees in order to recognize it.
const headSize = 64 << 10

// Format is one way to write a trace down.
type Format struct {
	// Name completes "the file is ...", as in "a table of jobs".
	Name string
	// Recognize says whether a file with this name and these first bytes is meant to be in the format.
	Recognize func(name string, head []byte) bool
	// Read reads the whole file, which may be a pipe, and checks all that it can without a cluster.
	Read func(file io.Reader) (*Trace, error)
}

// Read reads a file in the first format that recognizes it, and returns that format's name too.
func Read(name string, file io.Reader, formats []Format) (*Trace, string, error) {
	buffered := bufio.NewReaderSize(file, headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", fmt.Errorf("read %s: %w", name, err)
	}
	for _, format := range formats {
		if !format.Recognize(name, head) {
			continue
		}
		trace, err := format.Read(buffered)
		if err != nil {
			return nil, "", fmt.Errorf("read %s as %s: %w", name, format.Name, err)
		}
		return trace, format.Name, nil
	}
	return nil, "", fmt.Errorf("%s is in no format that can be replayed", name)
}
