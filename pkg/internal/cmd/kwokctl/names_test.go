package kwokctl

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

func TestEveryCommandRefusesABadName(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	for path, command := range commandsByPath(t) {
		if command.Hidden || !command.HasParent() || path == "help" {
			continue
		}
		for _, name := range []string{"", "..", "../other", "/absolute", "two words", strings.Repeat("a", 64)} {
			args := append([]string{"--name=" + name}, strings.Fields(path)...)
			// The count of arguments is checked first.
			for given := 0; given < 3 && command.ValidateArgs(args[len(args)-given:]) != nil; given++ {
				args = append(args, "word")
			}
			var out strings.Builder
			err := Execute(t.Context(), args, Dependencies{Streams: ui.Streams{Out: &out, Err: &out}, Environ: []string{"HOME=" + home}})
			if !strings.Contains(fmt.Sprint(err), "not a valid cluster name") {
				t.Errorf("%q gave %v and:\n%.200s", args, err, &out)
			}
		}
	}
	if left, _ := os.ReadDir(home); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}
