package ui

import (
	"bufio"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"
	"github.com/mattn/go-runewidth"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// onTerminal returns the lines that a real terminal was given, each of which replaced the one before.
func onTerminal(t *testing.T, columns uint16, work func(*Console)) []string {
	t.Helper()
	screen, terminal, err := pty.Open()
	testutil.NoError(t, err)
	defer func() { _, _ = terminal.Close(), screen.Close() }()
	testutil.NoError(t, pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: columns}))
	// Closing the terminal cannot mark the end: Linux may report that before the last bytes.
	const end = "\x00"
	shown := make(chan string, 1)
	go func() {
		text, _ := bufio.NewReader(screen).ReadString(end[0])
		shown <- strings.TrimSuffix(text, end)
	}()
	synctest.Test(t, func(*testing.T) {
		work(NewConsole(Streams{Out: io.Discard, Err: terminal}, func(string) string { return "" }))
	})
	if _, err := terminal.WriteString(end); err != nil {
		t.Fatal(err)
	}
	return strings.Split(<-shown, clearLine)[1:]
}

// count finds 100 of 1000 pods done, adds 50 a second for a while, and then stalls.
func count(console *Console, working, stalled time.Duration) {
	const period = 20 * time.Millisecond
	step := console.Step("Work")
	step.Progress(100, 1000, "pods")
	time.Sleep(period / 2) // So no report coincides with a frame.
	for done := range int(working / period) {
		step.Progress(101+done, 1000, "pods")
		time.Sleep(period)
	}
	time.Sleep(stalled)
	step.End(nil)
}

func TestBarOnATerminal(t *testing.T) {
	for name, test := range map[string]struct {
		columns          uint16
		working, stalled time.Duration
		want             string
	}{
		"a short run":       {80, 900 * time.Millisecond, 0, "⠏ Work"},
		"a long run":        {80, 8 * time.Second, 0, "⠋ Work [===============               ] 500/1000 pods, 50/s"},
		"a stall":           {80, 8 * time.Second, 6 * time.Second, "⠋ Work [===============               ] 500/1000 pods, 0/s"},
		"an unknown width":  {0, 8 * time.Second, 0, "⠋ Work [===============               ] 500/1000 pods, 50/s"},
		"a narrow terminal": {40, 8 * time.Second, 0, "⠋ Work [=====     ] 500/1000 pods, 50/s"},
		"no room for a bar": {30, 8 * time.Second, 0, "⠋ Work 500/1000 pods, 50/s"},
		"nor for the title": {25, 8 * time.Second, 0, "⠋ W… 500/1000 pods, 50/s"},
	} {
		t.Run(name, func(t *testing.T) {
			lines := onTerminal(t, test.columns, func(console *Console) { count(console, test.working, test.stalled) })
			if got := lines[len(lines)-2]; got != test.want {
				t.Errorf("the last frame is %q, want %q", got, test.want)
			}
			if got := lines[len(lines)-1]; !strings.HasPrefix(got, "✓ Work") {
				t.Errorf("the bar gave way to %q, want the outcome", got)
			}
		})
	}
}

func TestQuietTerminalShowsNothing(t *testing.T) {
	lines := onTerminal(t, 80, func(console *Console) {
		console.Level = slog.LevelWarn
		count(console, 8*time.Second, 0)
	})
	if len(lines) > 0 {
		t.Errorf("got %q", lines)
	}
}

func TestPipeGetsALineWhileFiguresChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		count(NewConsole(Streams{Err: &log}, func(string) string { return "" }), 6*time.Second, time.Minute)
		want := []string{
			"Work ...\n", "Work: 350/1000 pods, 50/s\n", "Work: 400/1000 pods, 10/s\n", "Work: 400/1000 pods, 0/s\n", "Work: done in 66.0s\n",
		}
		if diff := cmp.Diff(want, slices.Collect(strings.Lines(log.String()))); diff != "" {
			t.Error(diff)
		}
	})
}

func TestFrameNeverWraps(t *testing.T) {
	for columns := 1; columns < 100; columns++ {
		for _, figures := range []string{"", "5/10, 1.5/s"} {
			if line := frame("⠋ Saving 日本語のファイル.yaml", figures, 0.5, columns); runewidth.StringWidth(line) >= columns {
				t.Errorf("%q does not fit in %d columns", line, columns)
			}
		}
	}
}

func TestMeterWithADecreaseAndAnUnknownTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m meter
		m.set(90, 0, "MiB")
		m.set(0, 0, "MiB")
		time.Sleep(2 * time.Second)
		m.set(3, 0, "MiB")
		if text, share := m.read(); text != "3 MiB, 1.5/s" || share >= 0 {
			t.Errorf("got %q and the share %v", text, share)
		}
	})
}
