package download

import (
	"path/filepath"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestIdentifyController(t *testing.T) {
	stub := func(help, version string) string {
		return "#!/bin/sh\n[ \"$1\" = --help ] && echo '" + help + "' && exit\necho '" + version + "'\n"
	}
	for name, tc := range map[string]struct {
		program string
		want    Controller
		err     string
	}{
		"ours":            {program: stub("--manage-all-nodes --follow-commands", "kwok version v0.2.0"), want: Controller{Version: "v0.2.0"}},
		"upstream's":      {program: stub("--manage-all-nodes", "kwok version v0.8.0 go1.24.0"), want: Controller{Version: "v0.8.0", StagesOnly: true}},
		"no version":      {program: stub("--manage-all-nodes", "unknown flag"), want: Controller{StagesOnly: true}},
		"another program": {program: stub("--port", "version v1.0.0"), err: "is not the program kwok"},
		"it crashes":      {program: prints("out of memory") + "kill -KILL $$", err: `--help ended with signal: killed, and printed "out of memory"`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := IdentifyController(t.Context(), write(t, filepath.Join(t.TempDir(), "kwok"), tc.program))
			if tc.err != "" {
				testutil.WantError(t, err, tc.err)
			} else if err != nil || got != tc.want {
				t.Errorf("got %+v, %v; want %+v", got, err, tc.want)
			}
		})
	}
}
