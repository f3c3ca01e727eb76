//go:build e2e

package e2e

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// actionFile is action.yml. It is read strictly, so a key that the runner below would not follow fails.
type actionFile struct {
	Name, Description string
	Branding          struct{ Icon, Color string }
	Inputs            map[string]struct{ Description string }
	Outputs           map[string]struct{ Description, Value string }
	Runs              struct {
		Using string
		Steps []struct {
			ID, Shell, Run string
			Env            map[string]string
		}
	}
}

func readAction(t *testing.T) actionFile {
	t.Helper()
	var action actionFile
	testutil.NoError(t, yaml.UnmarshalStrict([]byte(readText(t, "../../action.yml")), &action))
	if steps := action.Runs.Steps; action.Runs.Using != "composite" || len(steps) != 1 || steps[0].Shell != "bash" {
		t.Fatalf("want a composite action of one bash step, got %+v", action.Runs)
	}
	if script := action.Runs.Steps[0].Run; strings.Contains(script, "${{") {
		t.Fatalf("an expression in a script's text lets an input run as code: %s", script)
	}
	return action
}

// runner is a stub of a GitHub Actions runner, for one job.
type runner struct {
	t         *testing.T
	workspace string
	temp      string
	action    string // The directory that `uses` names.
	site      releaseSite
	env       map[string]string
}

// newRunner has only what the action may rely on in its PATH: no sudo, jq, Go or kubectl.
func newRunner(t *testing.T) *runner {
	root, err := filepath.Abs("../..")
	testutil.NoError(t, err)
	r := &runner{t: t, workspace: t.TempDir(), temp: filepath.Join(t.TempDir(), "runner temp"), action: root, site: newReleaseSite(t)}
	testutil.NoError(t, os.Mkdir(r.temp, 0o755))
	r.env = map[string]string{"PATH": t.TempDir(), "HOME": t.TempDir(), "RUNNER_TEMP": r.temp}
	for _, tool := range strings.Fields("awk bash chmod cp curl dirname env ln mkdir mktemp rm sed uname") {
		r.provide(tool)
	}
	if _, err := exec.LookPath("sha256sum"); err == nil {
		r.provide("sha256sum")
	} else {
		r.provide("shasum")
	}
	return r
}

// tool is the place of a program in the runner's own directory, which is last in its PATH.
func (r *runner) tool(name string) string {
	dirs := filepath.SplitList(r.env["PATH"])
	return filepath.Join(dirs[len(dirs)-1], name)
}

func (r *runner) provide(name string) {
	path, err := exec.LookPath(name)
	testutil.NoError(r.t, err)
	testutil.NoError(r.t, os.Symlink(path, r.tool(name)))
}

func (r *runner) remove(name string) { testutil.NoError(r.t, os.RemoveAll(r.tool(name))) }

// stubUname makes `uname -sm` answer for another machine.
func (r *runner) stubUname(machine string) {
	r.remove("uname")
	r.env["MACHINE"] = machine
	path, err := filepath.Abs("testdata/action/uname")
	testutil.NoError(r.t, err)
	testutil.NoError(r.t, os.Symlink(path, r.tool("uname")))
}

// shell runs a step's script, and returns all that it printed.
func (r *runner) shell(script string, env ...string) (string, error) {
	// The test's own deadline bounds this, as a step may have to build.
	command := exec.CommandContext(context.Background(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	command.Dir, command.Env = r.workspace, append(env, coverVariable())
	for name, value := range r.env {
		command.Env = append(command.Env, name+"="+value)
	}
	log, err := command.CombinedOutput()
	return string(log), err
}

// run is a step that must succeed.
func (r *runner) run(script string) string {
	r.t.Helper()
	log, err := r.shell(script)
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, log)
	}
	return strings.TrimSpace(log)
}

type inputs = map[string]string

// stepResult is what one use of the action did.
type stepResult struct {
	failed            bool
	log               string
	path              []string
	exported, outputs map[string]string
}

// use runs the action, and hands what it exports to the later steps.
func (r *runner) use(with inputs) stepResult {
	r.t.Helper()
	action, files := readAction(r.t), r.t.TempDir()
	step := action.Runs.Steps[0]
	for name := range with {
		if _, ok := action.Inputs[name]; !ok {
			r.t.Fatalf("action.yml has no input %s", name)
		}
	}
	// The default site is GitHub itself, so a step has either ours or no curl.
	if with["kwok-version"] == "source" {
		r.remove("curl")
	} else if with["server-url"] == "" {
		with = maps.Clone(with)
		with["server-url"] = r.site.url
	}
	env := []string{"GITHUB_ACTION_PATH=" + r.action}
	for name, expression := range step.Env {
		env = append(env, name+"="+with[r.key(expression, "inputs")])
	}
	for _, name := range []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"} {
		testutil.NoError(r.t, os.WriteFile(filepath.Join(files, name), nil, 0o644))
		env = append(env, name+"="+filepath.Join(files, name))
	}

	log, err := r.shell(step.Run, env...)
	if exit := (*exec.ExitError)(nil); err != nil && (!errors.As(err, &exit) || exit.ExitCode() != 1) {
		r.t.Fatalf("want exit status 0 or 1, got %v\n%s", err, log)
	}

	result := stepResult{failed: err != nil, log: log, exported: r.pairs(filepath.Join(files, "GITHUB_ENV")), outputs: map[string]string{}}
	written := r.pairs(filepath.Join(files, "GITHUB_OUTPUT"))
	for name, output := range action.Outputs {
		if value := written[r.key(output.Value, "steps."+step.ID+".outputs")]; value != "" {
			result.outputs[name] = value
		}
	}
	for line := range strings.Lines(readText(r.t, filepath.Join(files, "GITHUB_PATH"))) {
		dir := strings.TrimSuffix(line, "\n")
		result.path = append(result.path, dir)
		r.env["PATH"] = dir + string(os.PathListSeparator) + r.env["PATH"]
	}
	maps.Copy(r.env, result.exported)
	return result
}

// mustUse is a use that must succeed.
func (r *runner) mustUse(with inputs) stepResult {
	r.t.Helper()
	result := r.use(with)
	if result.failed {
		r.t.Fatalf("the action failed with %q:\n%s", with, result.log)
	}
	return result
}

// refuse is a use that must fail with one annotation, which holds the reason.
func (r *runner) refuse(with inputs, reason string) stepResult {
	r.t.Helper()
	result := r.use(with)
	commands := regexp.MustCompile(`(?m)^\s*::.*`).FindAllString(strings.ReplaceAll(result.log, "\r", "\n"), -1)
	if !result.failed || len(commands) != 1 || !strings.Contains(commands[0], "::error::") || !strings.Contains(commands[0], reason) {
		r.t.Fatalf("with %q, want a failure and one error with %q; failed is %t:\n%s", with, reason, result.failed, result.log)
	}
	return result
}

// key gives KEY of the expression ${{ object.KEY }}.
func (r *runner) key(expression, object string) string {
	match := regexp.MustCompile(`^\$\{\{ ` + regexp.QuoteMeta(object) + `\.([a-z-]+) \}\}$`).FindStringSubmatch(expression)
	if match == nil {
		r.t.Fatalf("want an expression on %s, got %s", object, expression)
	}
	return match[1]
}

func (r *runner) pairs(file string) map[string]string {
	pairs := map[string]string{}
	for line := range strings.Lines(readText(r.t, file)) {
		name, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if !ok {
			r.t.Fatalf("%s has the line %q", filepath.Base(file), line)
		}
		pairs[name] = value
	}
	return pairs
}

const (
	ourRepository = "kwokctl/kwokctl"
	ourPlatform   = runtime.GOOS + "-" + runtime.GOARCH
)

// releaseSite answers on loopback at the addresses that GitHub gives to releases.
type releaseSite struct {
	*http.ServeMux
	url string
}

func newReleaseSite(t *testing.T) releaseSite {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	mux.HandleFunc("/{owner}/{name}/releases", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/{owner}/{name}/releases/tag/{tag}", func(http.ResponseWriter, *http.Request) {})
	return releaseSite{mux, server.URL}
}

// latest makes a repository's latest release lead to a page below its releases.
func (s releaseSite) latest(repository, page string) {
	s.Handle("/"+repository+"/releases/latest", http.RedirectHandler("/"+repository+"/releases"+page, http.StatusFound))
}

// upload adds one file to a release, behind a redirect as on GitHub.
func (s releaseSite) upload(repository, tag, name, content string) {
	path := "/" + repository + "/releases/download/" + tag + "/" + name
	s.Handle(path, http.RedirectHandler("/storage/of/files"+path, http.StatusFound))
	s.HandleFunc("/storage/of/files"+path, func(response http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(response, content) })
}

// publish makes a release of the files and their checksums.
func (s releaseSite) publish(repository, tag string, files map[string]string) {
	var checksums strings.Builder
	for name, content := range files {
		s.upload(repository, tag, name, content)
		fmt.Fprintf(&checksums, "%s  %s\n", checksum(content), name)
	}
	s.upload(repository, tag, "checksums.txt", checksums.String())
}

func checksum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	testutil.NoError(t, err)
	return string(content)
}
