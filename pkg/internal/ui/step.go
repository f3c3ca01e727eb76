package ui

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"
)

// Step is a slow piece of work that the user is waiting for.
type Step struct {
	console *Console
	title   string
	began   time.Time
	count   atomic.Pointer[string]
	end     chan struct{}
	ended   chan struct{}
}

// Step announces work. The caller must call End.
func (c *Console) Step(title string) *Step {
	step := &Step{console: c, title: title, began: time.Now(), end: make(chan struct{}), ended: make(chan struct{})}
	step.count.Store(new(""))
	if !c.animate {
		c.Info(title + " ...")
	}
	go step.show()
	return step
}

// Progress says how far the work has come.
func (s *Step) Progress(done, total int) { s.count.Store(new(fmt.Sprintf(" %d/%d", done, total))) }

// Bytes says how much of a transfer is done, with a bar. total is negative if unknown.
func (s *Step) Bytes(done, total int64) {
	const width, mebibyte = 20, 1 << 20
	text := fmt.Sprintf(" %d MiB", done/mebibyte)
	if total > 0 {
		filled := int(min(done, total) * width / total)
		text = fmt.Sprintf(" [%s%s] %d/%d MiB", strings.Repeat("=", filled), strings.Repeat(" ", width-filled), done/mebibyte, total/mebibyte)
	}
	s.count.Store(&text)
}

// End reports the outcome and the time taken.
func (s *Step) End(err error) {
	close(s.end)
	<-s.ended
	took := time.Since(s.began).Seconds()
	switch {
	case s.console.animate && err == nil:
		s.console.Info(fmt.Sprintf("✓ %s (%.1fs)", s.title, took))
	case s.console.animate:
		s.console.Info(fmt.Sprintf("✗ %s (%.1fs)", s.title, took))
	case err == nil:
		s.console.Info(fmt.Sprintf("%s: done in %.1fs", s.title, took))
	default:
		s.console.Info(fmt.Sprintf("%s: failed after %.1fs", s.title, took))
	}
}

// show turns a spinner on a terminal; elsewhere it adds a line now and then.
func (s *Step) show() {
	defer close(s.ended)
	c := s.console
	period := 5 * time.Second
	if c.animate {
		period = 100 * time.Millisecond
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	for tick := 0; ; tick++ {
		if count := *s.count.Load(); c.animate && c.Level <= slog.LevelInfo {
			c.mu.Lock()
			_, _ = fmt.Fprintf(c.Err, "%s%c %s%s", clearLine, frames[tick%len(frames)], s.title, count)
			c.transient = true
			c.mu.Unlock()
		} else if tick > 0 && count != "" {
			c.Info(s.title + ":" + count)
		}
		select {
		case <-s.end:
			return
		case <-ticker.C:
		}
	}
}
