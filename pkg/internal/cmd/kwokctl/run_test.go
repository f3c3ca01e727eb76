package kwokctl

import (
	"strings"
	"testing"
)

func TestDryRunOfRun(t *testing.T) {
	got, err := execute(t, "run --dry-run --name a --kube-version 1.35 --kube-version 1.36 --ttl 1h --artifacts /out --junit /out/j.xml --with ./operator --with-ready 8081 ./missing --nodes")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"mkdir -p /out/1.35\n", "--unsafe-no-fsync=true", "removed after 1h0m0s", "KWOK_CLUSTER=a-1 ", "KWOK_KUBE_VERSION=v1.35 ",
		"\nsh -c ./operator &\n# Wait until localhost:8081 answers\n./missing --nodes\n", "objects in /out/1.35\n", "rm -rf ", "KWOK_KUBE_VERSION=v1.36 ", "results to /out/j.xml\n",
	} {
		var found bool
		if _, got, found = strings.Cut(got, want); !found {
			t.Fatalf("%q is missing, or out of order", want)
		}
	}
	if got, err := execute(t, "create cluster --dry-run"); err != nil || strings.Contains(got, "fsync") {
		t.Errorf("an ordinary cluster must sync, got %v and:\n%s", err, got)
	}
}

func TestRunRefusesWithItsOwnCode(t *testing.T) {
	for line, want := range map[string]string{
		"run":                                 "no command to run",
		"run --kubeconfig a true":             "unknown flag",
		"run --with= true":                    "--with is empty",
		"run --with-ready 1 true":             "add --with",
		"run --with a --with-ready b true":    `--with-ready "b": give a port`,
		"run --with a --with-timeout 1s true": "add --with-ready",
		"run --with a --with-ready 1 --with-timeout 0 true": "must be positive",
		"run --ttl -1s true":                                 "want a duration such as 30m",
		"run --name a/b true":                                "not a valid cluster name",
		"run --timeout -1s true":                             "cannot be negative",
		"run --junit /dev/null/a true":                       "--junit: ",
		"run --kube-version 1.35 --kube-version 1.35 true":   "given twice",
		"run --kube-version 1.35 --kube-version banana true": "banana",
	} {
		if stdout, err := execute(t, line); err == nil || !strings.Contains(err.Error(), want) || ExitCode(err) != 125 || stdout != "" {
			t.Errorf("%s: want %q and 125, got %v, %d and stdout %q", line, want, err, ExitCode(err), stdout)
		}
	}
	if _, err := execute(t, "stop cluster"); ExitCode(err) != 1 {
		t.Errorf("other commands exit with %d", ExitCode(err))
	}
}
