package command

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// tracedHook matches a hook in a word that `set -x` prints as it is written.
var tracedHook = regexp.MustCompile(`\$\( *< *'` + hookMark + `[^']*'\)`)

// logWriter is a container's standard output and error.
type logWriter struct {
	follower *follower
	lines    []Line
	// open is the text of the last line, while that lacks its newline.
	open []byte
	size int
}

func (w *logWriter) Write(data []byte) (int, error) {
	f := w.follower
	if f.hung || f.ctx.Err() != nil {
		return len(data), nil
	}
	if w.size += len(data); w.size > maxLog {
		return 0, f.giveUp()
	}
	for text := range strings.Lines(string(data)) {
		if len(w.open) == 0 {
			w.lines = append(w.lines, Line{})
		}
		w.lines[len(w.lines)-1].After = f.now
		if w.open = append(w.open, text...); strings.HasSuffix(text, "\n") {
			w.endLine()
		}
	}
	return len(data), nil
}

func (w *logWriter) endLine() {
	text := strings.TrimSuffix(string(w.open), "\n")
	if strings.Contains(text, hookMark) {
		text = strings.ReplaceAll(tracedHook.ReplaceAllString(text, ""), hookMark, "")
	}
	w.lines[len(w.lines)-1].Text, w.open = text, w.open[:0]
}

func (w *logWriter) sorted() []Line {
	if len(w.open) > 0 {
		w.endLine()
	}
	slices.SortStableFunc(w.lines, func(a, b Line) int { return cmp.Compare(a.After, b.After) })
	return w.lines
}
