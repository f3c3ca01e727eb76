package kubelet

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
)

func FuzzParseLogLine(f *testing.F) {
	f.Add("2026-01-02T03:04:05.6Z stdout F some text\r\n")
	f.Add("2026-01-02T03:04:05+01:00 stderr P:x part")
	f.Add(`{"time":"2026-01-02T03:04:05Z","stream":"stderr","log":"text\n"}`)
	f.Fuzz(func(t *testing.T, raw string) {
		line, fits := containerlog.Parse(raw)
		asDocker, err := json.Marshal(line)
		if !fits || err != nil || !utf8.ValidString(raw) {
			return
		}
		if again, fits := containerlog.Parse(string(asDocker)); !fits || again.Text != line.Text || again.Stream != line.Stream || !again.At.Equal(line.At) {
			t.Fatalf("%q gives %+v, but %s gives %+v", raw, line, asDocker, again)
		}
	})
}
