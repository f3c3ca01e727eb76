package explain

import (
	"fmt"
	"io"
	"testing"
)

func FuzzLogReader(f *testing.F) {
	f.Add(`I0102 03:04:05 1 schedule_one.go:1] "Plugin scored node for pod" pod="default/a" plugin="NodeAffinity" node="n" score=3`)
	f.Add(`I0102 03:04:05 1 schedule_one.go:1] "Successfully bound pod to node" pod="default/a" node="n" evaluatedNodes=2 feasibleNodes=1`)
	f.Fuzz(func(t *testing.T, text string) {
		if written, err := io.WriteString(NewLogReader(io.Discard, func(Decision) {}), text+"\n"); err != nil || written != len(text)+1 {
			t.Fatalf("%d of %d bytes were taken: %v", written, len(text)+1, err)
		}
		if message, values := parseLine(fmt.Sprintf(`I0102] %q first=%[1]q last=1`, text)); message != text || values["first"] != text || values["last"] != "1" {
			t.Fatalf("%q is read as %q and %q", text, message, values)
		}
	})
}
