//go:build e2e

package e2e

import (
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// testImages are the images that images/build makes of the programs under test.
type testImages struct {
	t *testing.T
	// id is in the name of each image and container.
	id string
	// debian is what .ci/podman had images/fetch write.
	debian string
}

func TestImages(t *testing.T) {
	t.Parallel()
	needPodman(t)
	images := buildImages(t)
	for name, run := range map[string]func(testImages){"service": testImages.service, "job": testImages.job, "refusal": testImages.refusal} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(testImages{t, images.id, images.debian})
		})
	}
}

func buildImages(t *testing.T) testImages {
	conf := os.Getenv(containersConfVariable)
	s := testImages{t, "e2e-" + strings.ToLower(rand.Text()), filepath.Join(filepath.Dir(conf), "debian")}
	programs := t.TempDir()
	for _, program := range []string{"kwokctl", "kwok"} {
		path, err := exec.LookPath(program)
		s.check(err)
		s.check(os.Symlink(path, filepath.Join(programs, program+"-linux-"+runtime.GOARCH)))
	}
	t.Cleanup(func() {
		for _, name := range []string{"cluster:test-shell", "cluster:test", "kwok:test"} {
			s.podman("rmi", "--ignore", s.image(name), s.image(name)+"-"+runtime.GOARCH)
		}
	})
	build := exec.CommandContext(t.Context(), "../../images/build", programs, s.debian, "test", runtime.GOARCH)
	build.Env = append(os.Environ(), "CONTAINERS_CONF="+conf, "ENGINE=podman", "IMAGE_PREFIX=localhost/"+s.id)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("images/build: %v\n%s", err, output)
	}
	return s
}

func (s testImages) image(name string) string { return "localhost/" + s.id + "/" + name }

func (s testImages) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s testImages) podman(args ...string) string {
	s.t.Helper()
	output, err := podman(args...)
	s.check(err)
	return strings.TrimSpace(output)
}

func (s testImages) expect(text, pattern string) {
	s.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		s.t.Fatalf("want %s in:\n%s", pattern, text)
	}
}

// run starts a container with no privilege, which lasts as long as the test. It returns its name.
func (s testImages) run(role string, args ...string) string {
	s.t.Helper()
	name := s.id + "-" + role
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("the log of %s:\n%s", role, s.logs(name))
		}
		s.podman("rm", "--force", "--ignore", "--time=0", name)
	})
	s.podman(append([]string{"run", "--detach", "--pull=never", "--name", name, "--cap-drop=all", "--security-opt=no-new-privileges"}, args...)...)
	return name
}

func (s testImages) logs(container string) string {
	command := exec.Command("podman", "logs", container)
	command.Env = append(os.Environ(), "CONTAINERS_CONF="+os.Getenv(containersConfVariable))
	output, _ := command.CombinedOutput()
	return string(output)
}

func (s testImages) healthy(container string) bool {
	_, err := podman("healthcheck", "run", container)
	return err == nil
}

// await waits until a cluster's container has been ready for the given time, and returns its port 8080.
func (s testImages) await(container string, times int) (address string) {
	s.t.Helper()
	if !poll(func() bool { return strings.Count(s.logs(container), "Running in the foreground") == times }) || !s.healthy(container) {
		s.t.Fatal("the container does not become healthy")
	}
	// Test libraries wait for this line, on stdout.
	s.expect(s.podman("logs", container), `(?m)^Starting to serve on \[::\]:8080$`)
	address = s.podman("port", container, "8080")
	s.expect(address, `^127\.0\.0\.1:\d+$`)
	return address
}

func (s testImages) stop(container string) {
	s.t.Helper()
	s.podman("stop", "--time=90", container)
	s.expect(s.podman("inspect", "--format={{.State.ExitCode}}", container), `^0$`)
}

func (s testImages) service() {
	// The image has no program to leave an orphan process with, or to see one.
	busybox := filepath.Join(s.debian, "shell-"+runtime.GOARCH, "bin", "busybox")
	container := s.run("service", "--publish=127.0.0.1::8080", "--volume="+busybox+":/busybox:ro", "--env=KWOK_NODES=2",
		s.image("cluster:test"), "--name", "ci", "--node-cidr", "100.99.0.0/16")
	address := s.await(container, 1)
	s.expect(s.logs(container), `Warning: port 8080 is unauthenticated`)

	// A job calls its service by the name that it gave it.
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://"+address+"/api/v1/nodes", nil)
	s.check(err)
	request.Host = "kwok:8080"
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	nodes, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	s.check(err)
	s.expect(string(nodes), `(?s)node-000001.*"100\.99\.`)

	s.podman("exec", container, "/busybox", "sh", "-c", "/busybox sleep 0.2 &")
	var processes string
	if !poll(func() bool {
		processes = s.podman("exec", container, "/busybox", "ps", "-o", "pid,user,comm")
		return len(strings.Split(processes, "\n")) == 4 // The heading, the first process, the daemon and ps.
	}) {
		s.t.Fatalf("an orphan is not reaped:\n%s", processes)
	}
	s.expect(processes, `(?m)^ *1 kwok +kwokctl$`)

	s.podman("exec", container, "kubectl", "create", "namespace", "kept")
	s.stop(container)
	s.podman("start", container)
	client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://" + s.await(container, 2)})
	s.check(err)
	_, err = client.CoreV1().Namespaces().Get(s.t.Context(), "kept", metav1.GetOptions{})
	s.check(err)

	s.podman("exec", container, "kwokctl", "--name", "ci", "stop", "component", "kwok-controller")
	if s.healthy(container) {
		s.t.Error("the container is healthy with a component stopped")
	}
	s.simulate(container, client)
}

// simulate has the kwok image serve a cluster whose own simulator is stopped.
func (s testImages) simulate(cluster string, client kubernetes.Interface) {
	kubeconfig := filepath.Join(s.t.TempDir(), "kubeconfig")
	s.check(os.WriteFile(kubeconfig, []byte(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "http://127.0.0.1:8080"}}]}`), 0o600))
	s.check(os.Chmod(kubeconfig, 0o644))
	container := s.run("kwok", "--network=container:"+cluster, "--read-only", "--read-only-tmpfs=false", "--volume="+kubeconfig+":/kubeconfig:ro",
		s.image("kwok:test"), "--kubeconfig=/kubeconfig", "--manage-single-node=extra")
	s.expect(s.podman("inspect", "--format={{.Config.User}}", container), `^65532:65532$`)

	nodes := client.CoreV1().Nodes()
	_, err := nodes.Create(s.t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "extra"}}, metav1.CreateOptions{})
	s.check(err)
	if !poll(func() bool {
		node, err := nodes.Get(s.t.Context(), "extra", metav1.GetOptions{})
		return err == nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	}) {
		s.t.Fatal("the node does not become Ready")
	}
	s.stop(container)
}

// job runs a script as GitLab does, and as a user whom the image does not know.
func (s testImages) job() {
	container := s.run("job", "--network=none", "--user=12345", s.image("cluster:test-shell"), "sh", "-ec",
		`grep -c 'BEGIN CERTIFICATE' /etc/ssl/certs/ca-certificates.crt; kwokctl run --nodes 1 -- /usr/bin/env sh -c 'kubectl get nodes | grep Ready'`)
	s.expect(s.podman("wait", container), `^0$`)
	s.expect(s.podman("logs", container), `^\d{2,}\nnode-000000 +Ready`)
}

func (s testImages) refusal() {
	container := s.run("refusal", "--network=none", "--env=KWOK_NODES=many", s.image("cluster:test"))
	s.expect(s.podman("wait", container), `^1$`)
	s.expect(s.logs(container), `Error: KWOK_NODES: `)
}
