package main

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSettingsBelongToTheSubjectBeforeThem(t *testing.T) {
	opts, err := parseOptions([]string{
		"--subject", "a=/bin/sh", "--env", "", "--create-flags", "",
		"--peer", "b=/bin/sh", "--create-flags", "--runtime  binary", "--env", "A=1 B=x=y", "--env", "C=",
	}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	want := []subject{
		{name: "a", binary: "/bin/sh"},
		{name: "b", binary: "/bin/sh", createFlags: []string{"--runtime", "binary"}, env: []string{"A=1", "B=x=y", "C="}},
	}
	if diff := cmp.Diff(want, opts.subjects, cmp.AllowUnexported(subject{})); diff != "" {
		t.Error(diff)
	}
	if opts.peer != "b" {
		t.Errorf("peer = %q, want b", opts.peer)
	}
}

func TestParseOptions(t *testing.T) {
	const one = "--subject a=/bin/sh "
	for _, tc := range []struct{ name, args, wantErr string }{
		{"defaults", one, ""},
		{"full nodes", one + "--nodes 2 --pods 219", ""},
		{"pod sizes do not bind without pods", one + "--nodes 2 --scenarios nodes", ""},
		{"no subject", "", "nothing to measure"},
		{"bare binary", "/bin/sh", "unexpected argument"},
		{"no name", "--subject /bin/sh", "want NAME=BINARY"},
		{"missing binary", "--subject a=/no/such/kwokctl", "no such file"},
		{"name used twice", one + "--peer a=/bin/sh", "is taken"},
		{"two peers", "--peer a=/bin/sh --peer b=/bin/sh", "one peer"},
		{"settings come first", "--env A=1 " + one, "put it after"},
		{"variable without a value", one + "--env A", "not KEY=VALUE"},
		{"shared work directory", one + "--env KWOK_WORKDIR=/x", "gets its own"},
		{"unknown scenario", one + "--scenarios node", "choose from start, get, nodes, pods"},
		{"no scenario", one + "--scenarios=", "is empty"},
		{"no runs", one + "--runs 0", "above zero"},
		{"only a report", one + "--runs 0 --samples s.json", ""},
		{"a chart of no ratios", one + "--chart c.svg", "give --peer"},
		{"no time", one + "--timeout 0", "above zero"},
		{"empty Deployments", one + "--pods 99", "lower --deployments"},
		{"envtest with nothing to compare", one + "--envtest /bin/sh", "add that to --scenarios"},
		{"a rest beyond the timeout", one + "--scenarios steady --timeout 20m", "raise --timeout"},
		{"too few rounds", one + "--scenarios rounds --rounds 4", "--rounds 5 or more"},
		{"too large a round", one + "--scenarios rounds --nodes 2", "lower --round-pods"},
		{"unequal waves", one + "--scenarios limit --deployments 15", "multiples"},
		{"empty small Deployments", one + "--scenarios small-deployments --pods 1999", "lower --small-deployments"},
		{"too few GPUs", one + "--scenarios gpu --nodes 600", "more GPUs"},
		{"too few hosts", one + "--scenarios require-apart --nodes 99", "a node of its own"},
		{"one pod too many", one + "--nodes 2 --pods 220", "do not fit"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := parseOptions(strings.Fields(tc.args), io.Discard)
			checkError(t, err, tc.wantErr)
		})
	}
}

// checkError wants an error that contains the text, or none if that is empty.
func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}
