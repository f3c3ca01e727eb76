package containerlog

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
)

// Text returns what a container wrote, as far as the log at path and its rotated files still have it.
func Text(path string) (string, error) {
	files, err := Open(path)
	if err != nil {
		return "", err
	}
	defer files.Close()
	var text strings.Builder
	for _, file := range files {
		if err := copyText(&text, file); err != nil {
			return "", err
		}
	}
	return text.String(), nil
}

// Tail returns the last lines that a container wrote, and of those at most the last maxBytes.
func Tail(path string, lines, maxBytes int) (string, error) {
	files, err := Open(path)
	if err != nil {
		return "", err
	}
	defer files.Close()
	// A line's time, stream and tag take less than this.
	const overhead = 64
	var text string
	for index, window := len(files)-1, int64(2*maxBytes+(lines+2)*overhead+MaxPart); index >= 0 && window > 0; index-- {
		size, err := files[index].Seek(0, io.SeekEnd)
		if err != nil {
			return "", err
		}
		// A line that begins before the window lacks its time, and is skipped.
		length := min(size, window)
		var earlier strings.Builder
		if err := copyText(&earlier, io.NewSectionReader(files[index], size-length, length)); err != nil {
			return "", err
		}
		text, window = earlier.String()+text, window-length
	}
	all := strings.SplitAfter(text, "\n")
	if all[len(all)-1] == "" {
		all = all[:len(all)-1]
	}
	text = strings.Join(all[max(len(all)-lines, 0):], "")
	return text[max(len(text)-maxBytes, 0):], nil
}

// copyText leaves out a last line that is still being written.
func copyText(to *strings.Builder, from io.Reader) error {
	for lines := bufio.NewReader(from); ; {
		raw, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if line, fits := Parse(raw); fits {
			to.WriteString(line.Text)
		}
	}
}

// Remove deletes a log with its rotated files.
func Remove(path string) {
	for _, name := range append(Rotated(path), path) {
		_ = os.Remove(name) // What is left goes with the pod's directory.
	}
}
