//go:build e2e

package e2e

import (
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

const ourFile = "kwokctl-" + ourPlatform

// echoScript is a stub program that prints the text, such as its release and file name.
func echoScript(text string) string { return "#!/bin/sh\necho " + text + "\n" }

func TestActionInstalls(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		with          inputs
		machine       string
		version, says string
	}{
		"the latest release": {inputs{"command": "kwokctl"}, "Linux x86_64", "v2.0.0", "v2.0.0 kwokctl-linux-amd64"},
		"a tag":              {inputs{"command": "kwokctl", "kwok-version": "v1.0.0"}, "Linux aarch64", "v1.0.0", "v1.0.0 kwokctl-linux-arm64"},
		"kwok":               {inputs{"command": "kwok", "kwok-version": "latest"}, "Darwin arm64", "v2.0.0", "v2.0.0 kwok-darwin-arm64"},
		"from a fork":        {inputs{"command": "kwokctl", "repository": "some/fork"}, "Darwin x86_64", "v3.0.0", "v3.0.0 kwokctl-darwin-amd64"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRunner(t)
			r.stubUname(test.machine)
			for tag, repository := range map[string]string{"v1.0.0": ourRepository, "v2.0.0": ourRepository, "v3.0.0": "some/fork"} {
				files := map[string]string{}
				for _, file := range strings.Fields("kwokctl-linux-amd64 kwokctl-linux-amd64.sig kwokctl-linux-arm64 kwokctl-darwin-amd64 kwok-darwin-arm64") {
					files[file] = echoScript(tag + " " + file)
				}
				r.site.publish(repository, tag, files)
			}
			r.site.latest(ourRepository, "/tag/v2.0.0")
			r.site.latest("some/fork", "/tag/v3.0.0")
			program := test.with["command"]
			testutil.NoError(t, os.WriteFile(r.tool(program), []byte(echoScript("one that was there")), 0o755))

			result := r.mustUse(test.with)
			if got := r.run(program); got != test.says {
				t.Errorf("the next step runs %q, want %q", got, test.says)
			}
			if want := (inputs{"path": r.run("command -v " + program), "version": test.version}); !maps.Equal(result.outputs, want) {
				t.Errorf("outputs are %q, want %q", result.outputs, want)
			}
			if len(result.exported) > 0 {
				t.Errorf("a step written for kwok only installs, but it exported %q", result.exported)
			}
		})
	}
}

func TestActionReadsChecksumsFromOtherTools(t *testing.T) {
	t.Parallel()
	r, program := newRunner(t), echoScript("whole")
	r.site.upload(ourRepository, "v1", ourFile, program)
	r.site.upload(ourRepository, "v1", "checksums.txt", strings.ToUpper(checksum(program))+" *"+ourFile+"\r\n")
	r.mustUse(inputs{"command": "kwokctl", "kwok-version": "v1"})
	if got := r.run("kwokctl"); got != "whole" {
		t.Errorf("the next step runs %q", got)
	}
}

func TestActionRetriesAnInterruptedDownload(t *testing.T) {
	t.Parallel()
	r, program := newRunner(t), echoScript("whole")
	r.site.upload(ourRepository, "v1", "checksums.txt", checksum(program)+"  "+ourFile+"\n")
	var wasCut atomic.Bool
	r.site.HandleFunc("/"+ourRepository+"/releases/download/v1/"+ourFile, func(w http.ResponseWriter, _ *http.Request) {
		if !wasCut.Swap(true) {
			w.Header().Set("Content-Length", "99")
		}
		_, _ = w.Write([]byte(program))
	})
	r.mustUse(inputs{"command": "kwokctl", "kwok-version": "v1"})
	if got := r.run("kwokctl"); got != "whole" {
		t.Errorf("the next step runs %q", got)
	}
}

func TestActionLeavesNothingWhenItCannotInstall(t *testing.T) {
	t.Parallel()
	// If it is ever run, it leaves a file in the workspace.
	const program = "#!/bin/sh\necho >ran\n"
	sums := checksum(program) + "  " + ourFile + "\n"
	release := func(files map[string]string) func(*runner) {
		return func(r *runner) {
			r.site.latest(ourRepository, "/tag/v1")
			for name, content := range files {
				r.site.upload(ourRepository, "v1", name, content)
			}
		}
	}
	good := release(inputs{ourFile: program, "checksums.txt": sums})
	also := func(change func(*runner)) func(*runner) { return func(r *runner) { good(r); change(r) } }
	answer := func(handler http.HandlerFunc) func(*runner) {
		return func(r *runner) {
			release(inputs{"checksums.txt": sums})(r)
			r.site.Handle("/"+ourRepository+"/releases/download/v1/"+ourFile, handler)
		}
	}
	const broken = "#!/bin/sh\nexit 3\n"

	for name, test := range map[string]struct {
		prepare func(*runner)
		with    inputs
		reason  string
	}{
		"a bad checksum":       {release(inputs{ourFile: program + "#", "checksums.txt": sums}), inputs{}, "but checksums.txt says " + checksum(program)},
		"no checksums":         {release(inputs{ourFile: program}), inputs{}, "no release v1 with a checksums.txt"},
		"an unlisted file":     {release(inputs{ourFile: program, "checksums.txt": checksum(program) + "  " + ourFile + ".sig\n"}), inputs{}, "does not list " + ourFile},
		"a missing file":       {release(inputs{"checksums.txt": sums}), inputs{}, "has no file " + ourFile},
		"a program that fails": {release(inputs{ourFile: broken, "checksums.txt": checksum(broken) + "  " + ourFile}), inputs{}, "does not run on this machine"},
		"no release yet":       {func(r *runner) { r.site.latest(ourRepository, "") }, inputs{}, "has no latest release"},
		"a refusal":            {answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }), inputs{}, "HTTP 403"},
		"a cut download":       {answer(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") }), inputs{}, "Could not download"},
		"Windows":              {also(func(r *runner) { r.stubUname("MINGW64_NT-10.0 x86_64") }), inputs{}, "no release for MINGW64_NT-10.0 x86_64"},
		"no curl":              {also(func(r *runner) { r.remove("curl") }), inputs{}, "needs curl"},
		"no way to check":      {also(func(r *runner) { r.remove("sha256sum"); r.remove("shasum") }), inputs{}, "needs sha256sum or shasum"},
		"no Go":                {good, inputs{"kwok-version": "source"}, "needs go and make"},
		"source of a fork":     {good, inputs{"kwok-version": "source", "repository": "some/fork"}, "Remove repository"},
		"another repository":   {good, inputs{"repository": "some/fork"}, "has no latest release"},
		"one of kwok's tags":   {good, inputs{"kwok-version": "v0.8.0"}, "no release v0.8.0"},
		"a path as the tag":    {good, inputs{"kwok-version": "x/../v1"}, "use a tag such as"},
		"no owner":             {good, inputs{"repository": "kwokctl"}, "use OWNER/NAME"},
		"a path as the site":   {good, inputs{"server-url": "/releases"}, "use a URL"},
		"another command":      {good, inputs{"command": "kubectl"}, "use kwokctl or kwok"},
		"a cluster from kwok":  {good, inputs{"command": "kwok", "nodes": "3"}, "creates no cluster"},
		"two flags on a line":  {good, inputs{"args": "--apply a"}, "one flag a line"},
		"an input as a flag":   {good, inputs{"args": "--name=other"}, "use the input of that name"},
		"a dry run":            {good, inputs{"args": "--dry-run"}, "no cluster to export"},
		"shell in an input":    {good, inputs{"kwok-version": "$(echo >ran)"}, "'$(echo >ran)'"},
		"lines in an input":    {good, inputs{"command": "5%\n::notice::a\r::notice::b"}, "'5%25%0A::notice::a%0D::notice::b'"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRunner(t)
			test.prepare(r)
			r.leftNothing(r.refuse(test.with, test.reason))
		})
	}
}

func (r *runner) leftNothing(result stepResult) {
	r.t.Helper()
	if len(result.path)+len(result.exported)+len(result.outputs) > 0 {
		r.t.Errorf("later steps get PATH %q, variables %q and outputs %q", result.path, result.exported, result.outputs)
	}
	for _, dir := range []string{r.temp, r.workspace, r.env["HOME"]} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			r.t.Errorf("%s holds %v (error %v)", dir, left, err)
		}
	}
}

func TestActionRefusesRedirectToHTTP(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.site.publish(ourRepository, "v1", inputs{ourFile: echoScript("whole")})
	secure := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if path, ok := strings.CutPrefix(request.URL.Path, "/plain"); ok {
			http.Redirect(response, request, r.site.url+path, http.StatusFound)
			return
		}
		r.site.ServeHTTP(response, request)
	}))
	defer secure.Close()
	r.env["CURL_CA_BUNDLE"] = filepath.Join(t.TempDir(), "ca.crt")
	testutil.NoError(t, os.WriteFile(r.env["CURL_CA_BUNDLE"], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o644))

	r.leftNothing(r.refuse(inputs{"command": "kwokctl", "kwok-version": "v1", "server-url": secure.URL + "/plain"}, "Could not download"))
	r.mustUse(inputs{"command": "kwokctl", "kwok-version": "v1", "server-url": secure.URL + "/"})
}

// The action and the Makefile are the real ones. The programs are small ones, as ours take long to link.
func TestActionBuildsFromSource(t *testing.T) {
	t.Parallel()
	r, root := newRunner(t), t.TempDir()
	testutil.NoError(t, os.CopyFS(filepath.Join(root, "action"), os.DirFS("../../action")))
	write := func(name, content string) {
		testutil.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		testutil.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	write("Makefile", readText(t, "../../Makefile"))
	write("go.mod", "module example.test/small\n\ngo 1.21\n")
	r.action = root
	r.provide("make")
	where, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	testutil.NoError(t, err)
	goRoot, goCache, _ := strings.Cut(strings.TrimSpace(string(where)), "\n")
	testutil.NoError(t, os.Symlink(filepath.Join(goRoot, "bin/go"), r.tool("go")))
	maps.Copy(r.env, inputs{"GOCACHE": goCache, "GOPROXY": "off", "XDG_CONFIG_HOME": t.TempDir()})
	// Otherwise Go's telemetry starts a process that writes there after the test.
	r.run("go telemetry off")
	// A job's settings for its own code.
	maps.Copy(r.env, inputs{"GOOS": "windows", "GOFLAGS": "-modfile=theirs.mod"})

	write("cmd/kwok/main.go", "package main\n\nfunc main() { println(`built kwok`) }\n")
	write("cmd/kwokctl/main.go", "package main\n\nfunc main() {\n")
	r.refuse(inputs{"command": "kwokctl", "kwok-version": "source"}, "It needs Go 1.21 or newer")

	write("cmd/kwokctl/main.go", "package main\n\nfunc main() { println(`built kwokctl`) }\n")
	for _, program := range []string{"kwok", "kwokctl"} {
		version := r.mustUse(inputs{"command": program, "kwok-version": "source"}).outputs["version"]
		if says := r.run(program); version != "source" || says != "built "+program {
			t.Errorf("the version of %s is %q, and the next step runs %q", program, version, says)
		}
	}
}

func TestActionIsDocumented(t *testing.T) {
	t.Parallel()
	action := readAction(t)
	_, section, _ := strings.Cut(readText(t, "../../docs/guides/ci.md"), "\n## The action\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllStringSubmatch(section, -1) {
		documented = append(documented, row[1])
	}
	want := slices.AppendSeq(slices.Collect(maps.Keys(action.Inputs)), maps.Keys(action.Outputs))
	slices.Sort(want)
	slices.Sort(documented)
	if !slices.Equal(documented, want) {
		t.Errorf("docs/guides/ci.md has the inputs and outputs %q, want %q", documented, want)
	}
}
