//go:build e2e

package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// The program is this machine's tail, with its libraries, so it also starts through the image's loader.
func TestComponentFromPodmansStore(t *testing.T) {
	needPodman(t)
	t.Parallel()
	succeed := func(_ string, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s := newSandbox(t)
	tail, err := exec.LookPath("tail")
	succeed(tail, err)
	libraries, _ := exec.Command("ldd", tail).Output() // It fails for a static program, which has none.
	archive := filepath.Join(string(s), "root.tar")
	note := filepath.Join(string(s), "note")
	succeed("", os.WriteFile(note, []byte("from the image\n"), 0o644))
	files := append(regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1), tail, "-C", string(s), "note")
	succeed("", exec.Command("tar", append([]string{"-chf", archive}, files...)...).Run())

	// No engine has this name but podman, and no registry is asked for it.
	image := "localhost/kwokctl-test-" + strings.ToLower(rand.Text()) + ":dev"
	succeed(podman("import", "--change", `ENTRYPOINT ["tail", "--follow", "--quiet", "/note", "/mnt/note"]`, archive, image))
	t.Cleanup(func() { testutil.Must(podman("rmi", image)) })

	succeed("", os.WriteFile(note, []byte("from the volume\n"), 0o644))
	config := "kind: KwokctlConfiguration\ncomponents: [{name: mine, image: '" + image + "', volumes: [{hostPath: note, mountPath: /mnt/note}]}]"
	succeed("", os.WriteFile(filepath.Join(string(s), "cluster.yaml"), []byte(config), 0o644))
	create := s.command(t.Context(), "create", "cluster", "-c", "cluster.yaml")
	// A rootless podman finds its store by these.
	create.Env = append(create.Env, "HOME="+os.Getenv("HOME"), "XDG_RUNTIME_DIR="+os.Getenv("XDG_RUNTIME_DIR"), "CONTAINERS_CONF="+os.Getenv(containersConfVariable))
	if output, err := create.CombinedOutput(); err != nil || !strings.Contains(string(output), ", from podman)") {
		t.Fatalf("%v\n%s", err, output)
	}
	var log string
	if !poll(func() bool {
		log, err = s.run("logs", "mine")
		return log == "from the image\nfrom the volume\n"
	}) {
		t.Errorf("the log is %q: %v", log, err)
	}
}
