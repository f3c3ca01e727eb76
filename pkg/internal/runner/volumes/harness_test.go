package volumes

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

// harness is a running Manager with one node, on virtual time.
type harness struct {
	*testing.T
	client  *fake.Clientset
	manager *Manager
	podsDir string
}

func withManager(t *testing.T, test func(h harness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h := harness{T: t, client: fake.NewClientset(), podsDir: t.TempDir()}
		h.apply(`{apiVersion: v1, kind: Node, metadata: {name: node-0, uid: node-uid}, status: {allocatable: {cpu: "32"}}}`)
		h.manager = New(Options{Client: h.client, Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler), Runs: func(image string) bool { return image == "runs" }})
		go h.manager.Run(t.Context())
		test(h)
	})
}

func (h harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// apply creates an object, and waits until the Manager has acted on it.
func (h harness) apply(text string) {
	h.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	h.must(err)
	object, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil)
	h.must(err)
	h.must(h.client.Tracker().Add(object))
	synctest.Wait()
}

// pod has one running container, which mounts the volume v.
func (h harness) pod(name, source string) *corev1.Pod {
	h.Helper()
	pod := &corev1.Pod{}
	h.must(yaml.UnmarshalStrict([]byte(`{metadata: {namespace: ns, name: `+name+`, uid: `+name+`-uid}, spec: {nodeName: node-0, serviceAccountName: robot,
  volumes: [{name: v, `+source+`}], containers: [{name: c, image: runs, volumeMounts: [{name: v, mountPath: /v}]}]}}`), pod))
	return pod
}

func (h harness) setUp(pod *corev1.Pod) (*Set, error) {
	set, err := h.manager.SetUp(h.Context(), pod, filepath.Join(h.podsDir, string(pod.UID)))
	if err == nil {
		h.Cleanup(set.Close)
	}
	synctest.Wait()
	return set, err
}

// mount sets up a pod, and returns its first mount.
func (h harness) mount(pod *corev1.Pod) (*Set, sandbox.Mount) {
	h.Helper()
	set, err := h.setUp(pod)
	h.must(err)
	mounts, err := set.Mounts(&pod.Spec.Containers[0], nil)
	h.must(err)
	return set, mounts[0]
}

func (h harness) refuses(pod *corev1.Pod, message string) {
	h.Helper()
	if _, err := h.setUp(pod); err == nil || !strings.Contains(err.Error(), message) {
		h.Errorf("got error %v, want %q", err, message)
	}
}

func pathIn(mount sandbox.Mount, name string) string {
	return filepath.Join(mount.Source, mount.SubPath, name)
}

func (h harness) hasFile(mount sandbox.Mount, name, want string) {
	h.Helper()
	if got, err := os.ReadFile(pathIn(mount, name)); err != nil || string(got) != want {
		h.Errorf("%s has %q, %v; want %q", name, got, err, want)
	}
}

func (h harness) hasMode(mount sandbox.Mount, name string, want fs.FileMode) {
	h.Helper()
	info, err := os.Stat(pathIn(mount, name))
	h.must(err)
	if info.Mode() != want {
		h.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
	}
}

func (h harness) lacks(mount sandbox.Mount, name string) {
	h.Helper()
	if _, err := os.Lstat(pathIn(mount, name)); !os.IsNotExist(err) {
		h.Errorf("%s is there (%v)", pathIn(mount, name), err)
	}
}
