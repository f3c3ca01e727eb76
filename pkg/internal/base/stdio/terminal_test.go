package stdio

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
	"testing"
)

// reads is a stub of a terminal, which reports its end too soon once in thousands of runs. An empty read is that report.
type reads []string

func (r *reads) Read(buffer []byte) (int, error) {
	var next string
	if len(*r) > 0 {
		next, *r = (*r)[0], (*r)[1:]
	}
	if next == "" {
		return 0, &fs.PathError{Op: "read", Err: syscall.EIO}
	}
	return copy(buffer, next), nil
}

func TestTerminalOutputIsReadAfterAnEarlyEIO(t *testing.T) {
	got, err := io.ReadAll(terminalOutput{&reads{"first ", "", "last"}})
	if string(got) != "first last" || !errors.Is(err, syscall.EIO) {
		t.Errorf("got %q, %v", got, err)
	}
}
