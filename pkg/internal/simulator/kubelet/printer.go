package kubelet

import (
	"errors"
	"io"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// timestampLayout is RFC 3339 with a fixed width, as a kubelet prints it.
const timestampLayout = "2006-01-02T15:04:05.000000000Z07:00"

var errLimitReached = errors.New("the limit of bytes is reached")

// printer writes a growing log as the options of a request ask.
type printer struct {
	out        io.Writer
	timestamps bool
	since      time.Time
	// bytesLeft is the number of bytes that may still be written.
	bytesLeft int64
	// done counts the entries that were written or skipped.
	done int
	// midLine is set after a part of a line.
	midLine bool
}

// newPrinter starts on a log that has the given length so far.
func newPrinter(out io.Writer, options *corev1.PodLogOptions, length int, now time.Time) *printer {
	p := &printer{out: out, timestamps: options.Timestamps, since: since(options, now), bytesLeft: ptr.Deref(options.LimitBytes, math.MaxInt64)}
	if tail := options.TailLines; tail != nil && *tail >= 0 && *tail < int64(length) {
		p.done = length - int(*tail)
	}
	return p
}

// since is the time of the earliest line that a request wants.
func since(options *corev1.PodLogOptions, now time.Time) time.Time {
	if seconds := options.SinceSeconds; seconds != nil && *seconds < now.Unix() {
		return now.Add(-time.Duration(*seconds) * time.Second)
	}
	return ptr.Deref(options.SinceTime, metav1.Time{}).Time
}

// print writes the entries that are new. After an error the log is at its end.
func (p *printer) print(entries []entry) error {
	for ; p.done < len(entries); p.done++ {
		entry := entries[p.done]
		if err := p.write(entry.at, strings.TrimSuffix(entry.text, "\n")+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// write takes a line with its line break, or a part of one.
func (p *printer) write(at time.Time, text string) error {
	if at.Before(p.since) {
		return nil
	}
	if p.timestamps && !p.midLine {
		text = at.UTC().Format(timestampLayout) + " " + text
	}
	p.midLine = !strings.HasSuffix(text, "\n")
	text = text[:min(int64(len(text)), max(p.bytesLeft, 0))]
	if _, err := io.WriteString(p.out, text); err != nil {
		return err
	}
	if p.bytesLeft -= int64(len(text)); p.bytesLeft <= 0 {
		return errLimitReached
	}
	return nil
}
