package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestRunImagesResolve(t *testing.T) {
	for name, test := range map[string]struct {
		in input
		// want has DIR for the working directory.
		want []string
	}{
		"no source":           {input{flags: "--run-image */a:* --run-image b"}, []string{"*/a:*", "b"}},
		"a path":              {input{flags: "--run-image a=./not,built=yet"}, []string{"a=DIR/not,built=yet"}},
		"a file that exists":  {input{flags: "--run-image a=present"}, []string{"a=DIR/present"}},
		"an image":            {input{flags: "--run-image a=bin/absent"}, []string{"a=bin/absent"}},
		"an image by scheme":  {input{flags: "--run-image a=image://present"}, []string{"a=present"}},
		"the same twice":      {input{flags: "--run-image a=present --run-image a=./present"}, []string{"a=DIR/present"}},
		"the narrower, first": {input{flags: "--run-image a:v*=b --run-image a:*"}, []string{"a:v*=b", "a:*"}},
		"a variable":          {input{env: map[string]string{"KWOK_RUN_IMAGE": "a, b=./c"}}, []string{"a", "b=DIR/c"}},
		"a file":              {input{files: withOptions("runImages: ['*=./c']")}, []string{"*=DIR/c"}},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			write(t, "present", "")
			for i := range test.want {
				test.want[i] = strings.Replace(test.want[i], "DIR", testutil.Must(filepath.Abs("."))(t), 1)
			}
			options := test.in.mustLoad(t).Cluster.Options
			if diff := cmp.Diff(test.want, options.RunImages); diff != "" || options.MaxRunningPods != 100 {
				t.Errorf("at most %d pods run; the rules differ:\n%s", options.MaxRunningPods, diff)
			}
		})
	}
}

func TestRunImagesRefuse(t *testing.T) {
	for flags, want := range map[string]string{
		"--run-image=":                                "want PATTERN or PATTERN=SOURCE",
		"--run-image =./a":                            "want PATTERN or PATTERN=SOURCE",
		"--run-image a:v[12]":                         "* stands for any text",
		"--run-image a,b":                             "repeat the flag",
		"--run-image ./bin/manager":                   "write PATTERN=./bin/manager",
		"--run-image a=":                              "has no source after the =",
		"--run-image a=Bin/Manager":                   "no file has that name, and it is no image",
		"--run-image a=b#/c":                          "leave out the #",
		"--run-image a:* --run-image a:v1=b":          "a:v1=b would never be used",
		"--run-image a --max-running-pods 0":          "want at least 1",
		"--run-image a --disable kwok-controller":     "it is disabled; enable it",
		"--run-image a --kwok-controller-binary /bin": "only the built-in kwok-controller",
		"--run-image a --runtime podman":              "use the default runtime",
	} {
		t.Run(flags, func(t *testing.T) {
			enterTempDir(t)
			_, err := input{flags: flags}.load(t)
			testutil.WantError(t, err, want)
		})
	}
}

func TestMaxRunningPodsAloneWarns(t *testing.T) {
	enterTempDir(t)
	if got := (input{flags: "--max-running-pods 5"}).mustLoad(t).Warnings; len(got) != 1 || !strings.Contains(got[0], "no effect without --run-image") {
		t.Errorf("the warnings are %q", got)
	}
}
