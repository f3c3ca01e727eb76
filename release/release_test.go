//go:build e2e

// Package release tests this directory's scripts in a repository of its own,
// whose origin is a local directory. gh and images/push are stubs that record their arguments.
package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	prepare = `
mkdir "$HOME/bin"
cat >"$HOME/bin/gh" <<'EOF'
#!/bin/sh
if [ "$2" = view ]; then exec cat "$HOME/is-draft"; fi
echo "${0##*/} $*" >>"$HOME/calls"
[ ! -e "$HOME/${0##*/}-$1-fails" ]
EOF
chmod +x "$HOME/bin/gh" release/*
mkdir images
ln -s "$HOME/bin/gh" images/push
: >"$HOME/calls"

git init -q --bare "$HOME/origin"
git init -q
git remote add origin "$HOME/origin"
git config user.name Test
git config user.email test@example.test
git commit -q --allow-empty -m First
git tag -a -m Release "$VERSION"

mkdir dist
cd dist
touch {kwokctl,kwok}-{linux,darwin}-{amd64,arm64} kwokctl-linux-{amd64,arm64}.deb stage-fast.yaml
source ../release/common.sh
echo "  image: $images/kwok:$VERSION" >kwok.yaml
sha256 -- * >../checksums.txt
mv ../checksums.txt .
`
	publish = `release/publish "$VERSION"`
)

type repository struct {
	t   *testing.T
	dir string
	env []string
}

func newRepository(t *testing.T, version string) repository {
	home := t.TempDir()
	r := repository{t, t.TempDir(), []string{
		"HOME=" + home, "VERSION=" + version, "GIT_CONFIG_NOSYSTEM=1",
		"PATH=" + filepath.Join(home, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
	}}
	if err := os.CopyFS(filepath.Join(r.dir, "release"), os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	r.must(prepare)
	return r
}

func (r repository) shell(script string) (string, error) {
	command := exec.Command("bash", "-ec", script)
	command.Dir, command.Env = r.dir, r.env
	output, err := command.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (r repository) must(script string) string {
	r.t.Helper()
	output, err := r.shell(script)
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

func (r repository) refuse(script, reason string) {
	r.t.Helper()
	if output, err := r.shell(script); err == nil || !strings.Contains(output, reason) {
		r.t.Fatalf("%s: want a failure with %q, got error %v and:\n%s", script, reason, err, output)
	}
}

func (r repository) calls() string      { return r.must(`cat "$HOME/calls"`) }
func (r repository) pushedTags() string { return r.must("git ls-remote --tags origin") }

func TestPublishShowsTheReleaseLast(t *testing.T) {
	for name, test := range map[string]struct{ version, otherTag, prerelease, latest string }{
		"the newest":             {"v0.10.0", "v0.9.0", "false", "true"},
		"beside a candidate":     {"v0.10.0", "v0.11.0-rc.1", "false", "true"},
		"a candidate":            {"v1.0.0-rc.1", "v0.9.0", "true", "false"},
		"the first, a candidate": {"v0.1.0-rc.1", "other", "true", "false"},
		"an older series":        {"v0.9.1", "v0.10.0", "false", "false"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t, test.version)
			r.must("git tag " + test.otherTag + "; " + publish)
			want := strings.Join([]string{
				"push --check VERSION_ amd64 arm64",
				"gh release create VERSION_ --draft --verify-tag --generate-notes --title=VERSION_ --prerelease=" + test.prerelease,
				"gh release upload VERSION_ --clobber " + r.must("echo dist/*"),
				"push VERSION_ amd64 arm64",
				"gh release edit VERSION_ --draft=false --latest=" + test.latest,
			}, "\n")
			if got, want := r.calls(), strings.ReplaceAll(want, "VERSION_", test.version); got != want {
				t.Errorf("the calls are:\n%s\nwant:\n%s", got, want)
			}
			if got, want := r.pushedTags(), r.must("git rev-parse HEAD")+"\trefs/tags/pkg/kwoktest/"+test.version; got != want {
				t.Errorf("origin has the tags %q, want %q", got, want)
			}
		})
	}
}

func TestPublishGoesOnAfterAFailure(t *testing.T) {
	r := newRepository(t, "v0.1.0")
	r.must(`touch "$HOME/push-v0.1.0-fails"`)
	r.refuse(publish, "")
	if calls := r.calls(); strings.Contains(calls, "--draft=false") {
		t.Fatalf("with no images, it called:\n%s", calls)
	}
	r.must(`rm "$HOME/push-v0.1.0-fails"; echo true >"$HOME/is-draft"; ` + publish)
	if calls := r.calls(); strings.Count(calls, "release create") != 1 || !strings.Contains(calls, "--draft=false") {
		t.Errorf("want one draft, which is then published:\n%s", calls)
	}
}

func TestRefusedTagPublishesNothing(t *testing.T) {
	r := newRepository(t, "v0.1.0")
	const refuseTags = `mkdir -p "$HOME/origin/hooks"; ln -s "$(type -P false)" "$HOME/origin/hooks/pre-receive"; `
	r.refuse(refuseTags+publish, "Push it with your own credentials")
	if calls := r.calls(); strings.Contains(calls, "push v0.1.0") || strings.Contains(calls, "--draft=false") {
		t.Fatalf("it went on:\n%s", calls)
	}
	r.must(`rm "$HOME/origin/hooks/pre-receive"; git tag -a -m Mine pkg/kwoktest/v0.1.0; git push origin pkg/kwoktest/v0.1.0; ` + refuseTags + publish)
	if calls := r.calls(); !strings.Contains(calls, "--draft=false") {
		t.Errorf("with the tag pushed by hand, it called only:\n%s", calls)
	}
}

func TestPublishRefuses(t *testing.T) {
	for name, test := range map[string]struct{ change, reason string }{
		"a later commit":      {"git commit -q --allow-empty -m Second", "not at the tag v0.1.0"},
		"no tag":              {"VERSION=v0.2.0", "not at the tag v0.2.0"},
		"too few platforms":   {"rm dist/kwok-darwin-arm64", "no kwok-darwin-arm64"},
		"another build":       {"git tag v0.2.0; VERSION=v0.2.0", "another version than v0.2.0"},
		"a changed file":      {"echo more >dist/kwok-linux-amd64", "has changed"},
		"a published release": {`echo false >"$HOME/is-draft"`, "Tag a new version"},
		"no right to push":    {`touch "$HOME/push---check-fails"`, ""},
		"a taken module tag":  {`git push -q origin "$(git commit-tree -m Other HEAD^{tree}):refs/tags/pkg/kwoktest/v0.1.0"`, "at another commit"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t, "v0.1.0")
			r.refuse(test.change+`; git ls-remote --tags origin >"$HOME/before"; `+publish, test.reason)
			before := r.must(`cat "$HOME/before"`)
			if calls, tags := r.calls(), r.pushedTags(); strings.Contains(calls, "gh ") || strings.Contains(calls, "push v") || tags != before {
				t.Errorf("it went on:\n%s\n%s", calls, tags)
			}
		})
	}
}

func TestBuildRefusesAndKeepsTheLastRelease(t *testing.T) {
	r := newRepository(t, "v0.1.0")
	before := r.must("ls dist")
	for arguments, reason := range map[string]string{
		"v0.1.0":                           "Usage",
		"0.1.0 linux/amd64":                "such as v0.3.0",
		"v0.1 linux/amd64":                 "such as v0.3.0",
		"v0.1.0+mine linux/amd64":          "such as v0.3.0",
		"v2.0.0 linux/amd64":               "use v0 or v1",
		"v0.1.0 linux/amd64 windows/amd64": "no release for 'windows/amd64'",
		// The repository has no programs, so this fails on the way.
		"v0.1.0 linux/amd64": "cmd/kwokctl",
	} {
		r.refuse("echo 'module example.test/empty' >go.mod; go telemetry off; release/build "+arguments, reason)
	}
	if after := r.must("ls dist; ls -A bin"); after != before {
		t.Errorf("dist and bin hold:\n%s\nwant:\n%s", after, before)
	}
}
