package kubelet

import (
	"encoding/json"
	"strings"
	"time"
)

const stdout, stderr = "stdout", "stderr"

// logLine is a line of a log file, in the shape of Docker's format.
type logLine struct {
	At     time.Time `json:"time"`
	Stream string    `json:"stream"`
	// Text ends with a line break, unless it is only a part of what the container wrote as a line.
	Text string `json:"log"`
}

// parseLogLine reads CRI's format or Docker's. raw has its line end, if the file gives it one.
func parseLogLine(raw string) (line logLine, fits bool) {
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
			return logLine{}, false
		case tag == "F" && ended:
			line.Text += "\n"
		}
		line.At, err = time.Parse(time.RFC3339Nano, at)
	}
	return line, err == nil && (line.Stream == stdout || line.Stream == stderr)
}
