// Package containerlog knows the format of containers' logs, and the names of rotated ones.
package containerlog

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
)

// The streams of a Line.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

// MaxPart is the most text that we put in one line of a file. It is containerd's default.
const MaxPart = 16 << 10

// Line is a line of a log file, in the shape of Docker's format.
type Line struct {
	At     time.Time `json:"time"`
	Stream string    `json:"stream"`
	// Text ends with a line break, unless it is only a part of what the container wrote as a line.
	Text string `json:"log"`
}

// Parse reads CRI's format or Docker's. raw has its line end, if the file gives it one.
func Parse(raw string) (line Line, fits bool) {
	var err error
	if strings.HasPrefix(raw, "{") {
		err = json.Unmarshal([]byte(raw), &line)
	} else {
		raw, ended := strings.CutSuffix(raw, "\n")
		at, rest, _ := strings.Cut(strings.TrimSuffix(raw, "\r"), " ")
		var tags string
		line.Stream, rest, _ = strings.Cut(rest, " ")
		tags, line.Text, _ = strings.Cut(rest, " ")
		switch tag, _, _ := strings.Cut(tags, ":"); {
		case tag != "F" && tag != "P":
			return Line{}, false
		case tag == "F" && ended:
			line.Text += "\n"
		}
		line.At, err = time.Parse(time.RFC3339Nano, at)
	}
	return line, err == nil && (line.Stream == Stdout || line.Stream == Stderr)
}

// Append adds a line in CRI's format to buffer. Unless text ends with a line break, it is a part of a line.
func Append(buffer []byte, at time.Time, stream string, text []byte) []byte {
	tag, end := " F ", ""
	if !bytes.HasSuffix(text, []byte("\n")) {
		tag, end = " P ", "\n"
		if bytes.HasSuffix(text, []byte("\r")) {
			end = "\r\n" // Parse takes one carriage return to belong to the line end.
		}
	}
	buffer = append(at.UTC().AppendFormat(buffer, time.RFC3339Nano), ' ')
	buffer = append(append(buffer, stream...), tag...)
	return append(append(buffer, text...), end...)
}
