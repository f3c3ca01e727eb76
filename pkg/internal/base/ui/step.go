package ui

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
)

const (
	framePeriod = 100 * time.Millisecond
	linePeriod  = 5 * time.Second
	// meterDelay keeps a bar from flickering for short steps.
	meterDelay = time.Second
	// A bar takes the columns that the text leaves, within these bounds.
	minBar, maxBar = 5, 30
)

// Step is a slow piece of work that the user is waiting for.
type Step struct {
	console *Console
	title   string
	began   time.Time
	meter   meter
	end     chan struct{}
	ended   chan struct{}
}

// Step announces work. The caller must call End.
func (c *Console) Step(title string) *Step {
	step := &Step{console: c, title: title, began: time.Now(), end: make(chan struct{}), ended: make(chan struct{})}
	if c.animate && c.Level <= slog.LevelInfo {
		go step.animate()
	} else {
		c.Info(title + " ...")
		go step.logProgress()
	}
	return step
}

// Progress reports how much is done. unit is empty if the title says what is counted.
func (s *Step) Progress(done, total int, unit string) { s.meter.set(done, total, unit) }

// Status shows a text in place of a count. share is how much is done, up to 1, or negative if unknown.
func (s *Step) Status(text string, share float64) { s.meter.describe(text, share) }

// Bytes says how much of a transfer is done. total is negative if unknown.
func (s *Step) Bytes(done, total int64) {
	const mebibyte = 1 << 20
	s.Progress(int(done/mebibyte), int(total/mebibyte), "MiB")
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

// sleep returns false if the step ends during the pause.
func (s *Step) sleep(pause time.Duration) bool {
	select {
	case <-s.end:
		return false
	case <-time.After(pause):
		return true
	}
}

// logProgress is for output that is not a terminal. It prints only changes, so a stuck step does not fill a log.
func (s *Step) logProgress() {
	defer close(s.ended)
	last := ""
	for s.sleep(linePeriod) {
		if text, _ := s.meter.read(); text != last {
			s.console.Info(s.title + ": " + text)
			last = text
		}
	}
}

func (s *Step) animate() {
	defer close(s.ended)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	for tick := 0; tick == 0 || s.sleep(framePeriod); tick++ {
		text, share := s.meter.read()
		if time.Since(s.began) < meterDelay {
			text, share = "", -1
		}
		s.console.draw(frame(string(spinner[tick%len(spinner)])+" "+s.title, text, share, s.console.columns()))
	}
}

// frame leaves the last column free, as a line that has wrapped cannot be
// overwritten. When space is short it drops the bar, then truncates the title, then the figures.
func frame(title, figures string, share float64, columns int) string {
	if figures != "" {
		figures = " " + figures
	}
	width := columns - 1 - len(figures)
	if length := min(width-runewidth.StringWidth(title+" []"), maxBar); share >= 0 && length >= minBar {
		return fmt.Sprintf("%s [%-*s]%s", title, length, strings.Repeat("=", int(share*float64(length))), figures)
	}
	return runewidth.Truncate(runewidth.Truncate(title, max(width, 1), "…")+figures, columns-1, "")
}
