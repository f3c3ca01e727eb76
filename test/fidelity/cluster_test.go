//go:build e2e && linux

package fidelity

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

// The sides of a comparison. Each has its own node and namespace.
const (
	kubelet = iota
	ours
)

var sideNames = [2]string{"kubelet", "ours"}

// sideLabel marks the nodes that the simulator manages.
const sideLabel = "fidelity.test/ours"

// cluster is a control plane, and all that has been seen in it.
type cluster struct {
	client           kubernetes.Interface
	home, kubeconfig string
	watched          informers.SharedInformerFactory
	names            atomic.Int32

	mu sync.Mutex
	// pods has every version of each pod, by namespace and name.
	pods map[string]map[string][]version
	// events are by namespace, or by name for those of a node.
	events map[string][]*corev1.Event
}

type version struct {
	pod  *corev1.Pod
	seen time.Time
}

func program(t *testing.T, variable string) string {
	path := os.Getenv(variable)
	if path == "" {
		t.Fatalf("%s is not set: run `make fidelity`", variable)
	}
	return path
}

func newCluster(t *testing.T, fidelity string) *cluster {
	home := filepath.Join(scratch, fidelity)
	kwokctl := func(args ...string) {
		command := exec.Command(program(t, "KWOKCTL_BINARY"), append(args, "--kubeconfig=")...)
		command.Env = append(os.Environ(), "KWOK_WORKDIR="+home)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("kwokctl %s: %v\n%s", args, err, output)
		}
	}
	// That controller would race with admission to end a pod on a tainted node.
	kwokctl("create", "cluster", "--fidelity", fidelity, "--extra-args", "kwok-controller=manage-nodes-with-label-selector="+sideLabel,
		"--extra-args", "kube-controller-manager=controllers=*,-taint-eviction-controller")
	t.Cleanup(func() { kwokctl("delete", "cluster") })

	c := &cluster{home: home, kubeconfig: filepath.Join(home, "clusters", "kwok", "kubeconfig.yaml"), pods: map[string]map[string][]version{}, events: map[string][]*corev1.Event{}}
	connection, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	connection.QPS, connection.AcceptContentTypes, connection.WarningHandler = -1, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON, noWarnings{}
	c.client = kubernetes.NewForConfigOrDie(connection)
	c.watched = informers.NewSharedInformerFactory(c.client, 0)
	c.watched.Core().V1().Nodes().Informer()
	c.watched.Storage().V1().CSINodes().Informer()
	for _, informer := range []cache.SharedIndexInformer{c.watched.Core().V1().Pods().Informer(), c.watched.Core().V1().Events().Informer()} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: c.saw, UpdateFunc: func(_, object any) { c.saw(object) }}); err != nil {
			t.Fatal(err)
		}
	}
	c.watched.Start(t.Context().Done())
	c.watched.WaitForCacheSync(t.Context().Done())
	return c
}

type noWarnings struct{}

func (noWarnings) HandleWarningHeader(int, string, string) {}

func (c *cluster) saw(object any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch object := object.(type) {
	case *corev1.Pod:
		if c.pods[object.Namespace] == nil {
			c.pods[object.Namespace] = map[string][]version{}
		}
		c.pods[object.Namespace][object.Name] = append(c.pods[object.Namespace][object.Name], version{object, time.Now()})
	case *corev1.Event:
		if key := cmp.Or(object.InvolvedObject.Namespace, object.InvolvedObject.Name); object.Source.Component == "kubelet" {
			c.events[key] = append(c.events[key], object)
		}
	}
}

// newNames returns a name for each side.
func (c *cluster) newNames(kind string) (names [2]string) {
	number := c.names.Add(1)
	for side := range names {
		names[side] = fmt.Sprintf("%s-%s-%05d", kind, sideNames[side], number)
	}
	return names
}

// machine describes a pair of nodes. The zero value has the simulator's default capacity.
type machine struct {
	CPU    int    `json:"cpu"`
	Pods   int    `json:"pods"`
	Memory string `json:"memory"`
	// Sync is the kubelet's syncFrequency. It is 1s unless the scenario times what that would hasten.
	Sync string `json:"sync"`
}

// addNodes returns once both nodes are Ready. remove ends the kubelet.
func (c *cluster) addNodes(t *testing.T, m machine) (names [2]string, remove func(), err error) {
	names = c.newNames("node")
	m = machine{cmp.Or(m.CPU, 32), cmp.Or(m.Pods, 110), cmp.Or(m.Memory, "256Gi"), cmp.Or(m.Sync, "1s")}
	root := filepath.Join(c.home, names[kubelet])
	if err := os.MkdirAll(root, 0o700); err != nil {
		return names, nil, err
	}
	log, err := os.Create(root + ".log")
	if err != nil {
		return names, nil, err
	}
	hollow := exec.Command(program(t, "HOLLOW_BINARY"), "--kubeconfig", c.kubeconfig, "--name", names[kubelet], "--root", root, "--address", kubeletAddress,
		"--cores", fmt.Sprint(m.CPU), "--pods", fmt.Sprint(m.Pods), "--memory", m.Memory, "--sync-frequency", m.Sync)
	hollow.Stderr, hollow.SysProcAttr = log, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if err := hollow.Start(); err != nil {
		return names, nil, err
	}
	remove = func() {
		_ = hollow.Process.Kill() // It fails only for a process that has ended, which Wait reports.
		if _ = hollow.Wait(); hollow.ProcessState.Exited() {
			text, _ := os.ReadFile(log.Name())
			t.Errorf("the kubelet ended by itself:\n%s", text[max(len(text)-4000, 0):])
		}
		_ = log.Close()
		for _, name := range names {
			_ = c.client.CoreV1().Nodes().Delete(context.Background(), name, metav1.DeleteOptions{}) // The cluster is removed anyway.
		}
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: names[ours], Labels: map[string]string{sideLabel: ""}}}
	node.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse(fmt.Sprint(m.CPU)), "pods": resource.MustParse(fmt.Sprint(m.Pods)), "memory": resource.MustParse(m.Memory)}
	if _, err = c.client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{}); err == nil {
		err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			return c.ready(names[kubelet]) && c.ready(names[ours]), nil
		})
	}
	if err != nil {
		text, _ := os.ReadFile(log.Name())
		remove()
		return names, nil, fmt.Errorf("add nodes: %w\n%s", err, text[max(len(text)-4000, 0):])
	}
	return names, remove, nil
}

func (c *cluster) ready(name string) bool {
	node, err := c.watched.Core().V1().Nodes().Lister().Get(name)
	return err == nil && len(node.Spec.Taints) == 0 && slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}
