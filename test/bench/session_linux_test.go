package main

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestFailureEndsOnlyItsChain(t *testing.T) {
	quick := func(name string) scenario {
		return scenario{name: name, run: func(context.Context, *cluster, sizes) ([]figure, error) { return []figure{{name, seconds, 1}}, nil }}
	}
	idle, err := exec.LookPath("true")
	if err != nil {
		t.Fatal(err)
	}
	hang := func(ctx context.Context) error { return pause(ctx, time.Hour) }
	for name, tc := range map[string]struct {
		victim   string
		trouble  func(context.Context) error
		timedOut bool
		wantErr  string
	}{
		"the peer times out":  {"peer", hang, true, ""},
		"a subject times out": {"ours", hang, true, "1 of the runs failed"},
		"the peer fails":      {"peer", func(context.Context) error { return errors.New("no") }, false, "1 of the runs failed"},
	} {
		t.Run(name, func(t *testing.T) {
			troubled := scenario{name: "troubled", run: func(ctx context.Context, c *cluster, _ sizes) ([]figure, error) {
				if c.subject.name == tc.victim {
					return nil, tc.trouble(ctx)
				}
				return nil, nil
			}}
			opts := options{
				subjects: []subject{{name: "ours", binary: idle}, {name: "peer", binary: idle}}, peer: "peer",
				chains:   [][]scenario{{quick("before"), troubled, quick("after")}, {quick("apart")}},
				selected: []string{"before", "troubled", "after", "apart"},
				runs:     1, timeout: 10 * time.Millisecond, samples: filepath.Join(t.TempDir(), "samples.json"),
			}
			fresh, err := openReport(opts)
			if err != nil {
				t.Fatal(err)
			}
			s := session{options: opts, report: fresh, stderr: io.Discard}
			checkError(t, s.measureAll(t.Context()), tc.wantErr)

			kept, err := openReport(opts)
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]int{}
			for _, row := range kept.Rows {
				got[row.Label] = len(row.Samples[tc.victim])
			}
			if diff := cmp.Diff(map[string]int{"before": 1, "after": 0, "apart": 1}, got); diff != "" {
				t.Error(diff)
			}
			if len(kept.Failures) != 1 || kept.timedOut(tc.victim, "troubled") != tc.timedOut {
				t.Errorf("failures = %+v", kept.Failures)
			}
			opts.sizes.Nodes++
			_, err = openReport(opts)
			checkError(t, err, "other sizes")
		})
	}
}
