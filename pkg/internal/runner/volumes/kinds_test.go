package volumes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

func awaitSweep() {
	time.Sleep(sweepInterval)
	synctest.Wait()
}

func TestEmptyDir(t *testing.T) {
	withManager(t, func(h harness) {
		_, mount := h.mount(h.pod("disk", "emptyDir: {}"))
		h.hasMode(mount, ".", fs.ModeDir|0o777)
		_, mount = h.mount(h.pod("sticky", "emptyDir: {mode: 01750}"))
		h.hasMode(mount, ".", fs.ModeDir|fs.ModeSticky|0o750)
		if _, mount = h.mount(h.pod("memory", "emptyDir: {medium: Memory}")); mount != (sandbox.Mount{Source: "v", Target: "/v", InMemory: true}) {
			h.Errorf("got %+v", mount)
		}
	})
}

func TestWhichVolumesHoldAPod(t *testing.T) {
	withManager(t, func(h harness) {
		pod := h.pod("p", "csi: {driver: secrets.example}")
		h.refuses(pod, "a simulated node has no CSI driver secrets.example")
		pod.Spec.Containers[0].Image = "simulated"
		_, err := h.setUp(pod)
		h.must(err)

		unused := h.pod("unused", "secret: {secretName: gone}")
		h.refuses(unused, `secret "gone" not found`)
		unused.Spec.Containers[0].VolumeMounts = nil
		_, err = h.setUp(unused)
		h.must(err)
	})
}

func TestClaimLastsAsLongAsItsVolume(t *testing.T) {
	withManager(t, func(h harness) {
		var failing atomic.Bool
		h.client.PrependReactor("get", "persistentvolumes", func(clienttesting.Action) (bool, runtime.Object, error) {
			return failing.Load(), nil, errors.New("unavailable")
		})
		const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv, uid: %s}, spec: {hostPath: {path: /etc}, claimRef: {uid: claim-uid}}}`
		const source = "persistentVolumeClaim: {claimName: first-v}"
		h.apply(fmt.Sprintf(volume, "old"))
		h.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: first-v, namespace: ns, uid: claim-uid}, spec: {volumeName: pv}, status: {phase: Bound}}`)
		h.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pending, namespace: ns}}`)
		h.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: other, namespace: ns, uid: other}, spec: {volumeName: pv}, status: {phase: Bound}}`)
		h.refuses(h.pod("p", "persistentVolumeClaim: {claimName: pending}"), "PVC ns/pending is not bound")
		h.refuses(h.pod("p", "persistentVolumeClaim: {claimName: other}"), "pv is not bound to PVC ns/other")
		h.refuses(h.pod("first", "ephemeral: {}"), "was not created for pod ns/first")

		set, old := h.mount(h.pod("first", source))
		h.lacks(old, "passwd")
		h.must(os.WriteFile(pathIn(old, "data"), []byte("kept"), 0o600))
		h.must(os.Chmod(old.Source, 0o700))
		set.Close()
		awaitSweep()
		failing.Store(true)
		awaitSweep()
		failing.Store(false)
		_, mount := h.mount(h.pod("second", source))
		h.hasFile(mount, "data", "kept")
		h.hasMode(mount, ".", fs.ModeDir|0o700)

		h.must(h.client.CoreV1().PersistentVolumes().Delete(h.Context(), "pv", metav1.DeleteOptions{}))
		h.apply(fmt.Sprintf(volume, "new"))
		_, mount = h.mount(h.pod("third", source))
		h.lacks(mount, "data")
		awaitSweep()
		h.lacks(old, ".")
		h.hasMode(mount, ".", fs.ModeDir|0o777)

		h.must(h.client.CoreV1().PersistentVolumes().Delete(h.Context(), "pv", metav1.DeleteOptions{}))
		awaitSweep()
		h.lacks(mount, "..")
	})
}

func TestHostPathBelongsToTheNode(t *testing.T) {
	withManager(t, func(h harness) {
		_, etc := h.mount(h.pod("etc", "hostPath: {path: /etc, type: Directory}"))
		h.lacks(etc, "passwd")
		h.mount(h.pod("file", "hostPath: {path: /etc/app/id, type: File}"))
		h.hasFile(etc, "app/id", "")
		_, root := h.mount(h.pod("root", "hostPath: {path: /}"))
		h.hasFile(root, "etc/app/id", "")
		h.refuses(h.pod("p", "hostPath: {path: /etc/app/id, type: Directory}"), "hostPath type check failed: /etc/app/id is not a directory")
		h.refuses(h.pod("p", "hostPath: {path: /run/app.sock, type: Socket}"), "/run/app.sock is not a socket file")

		h.apply(`{apiVersion: v1, kind: Node, metadata: {name: node-1, uid: other}}`)
		elsewhere := h.pod("elsewhere", "hostPath: {path: /etc}")
		elsewhere.Spec.NodeName = "node-1"
		_, other := h.mount(elsewhere)
		h.lacks(other, "app")

		h.must(h.client.CoreV1().Nodes().Delete(h.Context(), "node-0", metav1.DeleteOptions{}))
		awaitSweep()
		h.lacks(root, ".")
		h.hasMode(other, "..", fs.ModeDir|0o755)
	})
}

func TestLinksDoNotLeadOutOfAVolume(t *testing.T) {
	withManager(t, func(h harness) {
		outside := sandbox.Mount{Source: h.TempDir()}
		h.must(os.WriteFile(pathIn(outside, "private"), nil, 0o600))
		set, mount := h.mount(h.pod("writer", "hostPath: {path: /data}"))
		relative, err := filepath.Rel(pathIn(mount, "."), outside.Source)
		h.must(err)
		for link, target := range map[string]string{"absolute": outside.Source, "relative": relative} {
			h.must(os.Symlink(target, pathIn(mount, link)))
			h.refuses(h.pod("p", "hostPath: {path: /data/"+link+"/new, type: FileOrCreate}"), "cannot be used")
			h.lacks(outside, "new")
			if _, err := set.Open("v", link+"/private"); err == nil {
				h.Errorf("opened a file through the %s link", link)
			}
		}
		h.must(syscall.Mkfifo(pathIn(mount, "pipe"), 0o600))
		if _, err := set.Open("v", "pipe"); err == nil {
			h.Error("opened a named pipe")
		}
		h.must(h.client.CoreV1().Nodes().Delete(h.Context(), "node-0", metav1.DeleteOptions{}))
		awaitSweep()
		h.lacks(mount, ".")
		h.hasFile(outside, "private", "")
	})
}

func TestMounts(t *testing.T) {
	set := &Set{volumes: map[string]sandbox.Mount{"v": {Source: "/node", SubPath: "var"}}}
	env := []string{"POD=web", "UP=..", "ROOT=/tmp"}
	for _, test := range []struct {
		mount   corev1.VolumeMount
		want    sandbox.Mount
		problem string
	}{
		{mount: corev1.VolumeMount{Name: "v", MountPath: "a/", SubPath: "log", ReadOnly: true}, want: sandbox.Mount{Source: "/node", SubPath: "var/log", Target: "/a", ReadOnly: true}},
		{mount: corev1.VolumeMount{Name: "v", MountPath: "/a", SubPathExpr: "log/$(POD)"}, want: sandbox.Mount{Source: "/node", SubPath: "var/log/web", Target: "/a"}},
		{mount: corev1.VolumeMount{Name: "v", SubPathExpr: "$(UP)"}, problem: "must not contain '..'"},
		{mount: corev1.VolumeMount{Name: "v", SubPathExpr: "$(ROOT)"}, problem: "must not be an absolute path"},
		{mount: corev1.VolumeMount{Name: "v", SubPathExpr: "$(UNSET)"}, problem: "missing value for UNSET"},
		{mount: corev1.VolumeMount{Name: "other"}, problem: `cannot find volume "other"`},
	} {
		got, err := set.Mounts(&corev1.Container{VolumeMounts: []corev1.VolumeMount{test.mount}}, env)
		if test.problem == "" && (err != nil || got[0] != test.want) || test.problem != "" && (err == nil || !strings.Contains(err.Error(), test.problem)) {
			t.Errorf("%+v: got %+v, %v; want %+v, %q", test.mount, got, err, test.want, test.problem)
		}
	}
}
