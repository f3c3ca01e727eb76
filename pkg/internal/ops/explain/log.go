package explain

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxLineLength bounds the buffer for an incomplete line.
const maxLineLength = 64 << 10

// LogReader parses the log of a scheduler that is built on upstream's framework, and records the
// decisions in it. All lines except scores are passed on to the log.
type LogReader struct {
	log    io.Writer
	record func(Decision)

	mu      sync.Mutex
	partial []byte
	// open holds attempts with no outcome yet. Binding is concurrent, so there can be many.
	open map[string]*attempt
}

type attempt struct {
	scores []NodeScore
	index  map[string]int
}

// NewLogReader returns a writer to put in front of log.
func NewLogReader(log io.Writer, record func(Decision)) *LogReader {
	return &LogReader{log: log, record: record, open: map[string]*attempt{}}
}

func (r *LogReader) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var kept []byte
	for piece := range bytes.Lines(data) {
		r.partial = append(r.partial, piece...)
		ended := piece[len(piece)-1] == '\n'
		if !ended && len(r.partial) < maxLineLength {
			break
		}
		if !ended || !r.handleLine(string(r.partial)) {
			kept = append(kept, r.partial...)
		}
		r.partial = r.partial[:0]
	}
	if len(kept) == 0 {
		return len(data), nil
	}
	_, err := r.log.Write(kept)
	return len(data), err
}

// handleLine reads one line, and reports whether it was a score.
func (r *LogReader) handleLine(line string) bool {
	message, values := parseLine(line)
	pod := values["pod"]
	if pod == "" {
		return false
	}
	switch message {
	case "Attempting to schedule pod":
		delete(r.open, pod)
	case "Plugin scored node for pod":
		r.score(pod, values["node"]).Plugins[values["plugin"]] = number(values["score"])
		return true
	case "Extender scored node for pod":
		r.score(pod, values["node"]).Plugins[values["extender"]+" (unweighted)"] = number(values["score"])
		return true
	case "Calculated node's final score for pod":
		r.score(pod, values["node"]).Total = number(values["score"])
		return true
	case "Successfully bound pod to node":
		r.finish(Decision{Pod: pod, Node: values["node"], Examined: int(number(values["evaluatedNodes"])), Feasible: int(number(values["feasibleNodes"]))})
	case "Error scheduling pod; retrying":
		r.finish(Decision{Pod: pod})
	default:
		if strings.HasPrefix(message, "Unable to schedule pod") {
			r.finish(Decision{Pod: pod})
		}
	}
	return false
}

func (r *LogReader) score(pod, node string) *NodeScore {
	current := r.open[pod]
	if current == nil {
		current = &attempt{index: map[string]int{}}
		r.open[pod] = current
	}
	index, known := current.index[node]
	if !known {
		index = len(current.scores)
		current.index[node] = index
		current.scores = append(current.scores, NodeScore{Node: node, Plugins: map[string]int64{}})
	}
	return &current.scores[index]
}

func (r *LogReader) finish(decision Decision) {
	if current := r.open[decision.Pod]; current != nil {
		decision.Scores = current.scores
		delete(r.open, decision.Pod)
	}
	decision.Time = time.Now()
	r.record(decision)
}

// parseLine reads klog's `HEADER] "message" key="text" key=1`, as far as the line has that form.
func parseLine(line string) (string, map[string]string) {
	_, rest, _ := strings.Cut(strings.TrimSpace(line), "] ")
	if !strings.HasPrefix(rest, `"`) {
		return "", nil
	}
	message, rest := cutValue(rest)
	values := map[string]string{}
	for {
		key, after, found := strings.Cut(rest, "=")
		if !found {
			return message, values
		}
		values[strings.TrimSpace(key)], rest = cutValue(after)
	}
}

func cutValue(text string) (value, rest string) {
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		value, rest, _ = strings.Cut(text, " ")
		return value, rest
	}
	value, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
	return value, text[len(quoted):]
}

// number is 0 for a value that a line lacks.
func number(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}
