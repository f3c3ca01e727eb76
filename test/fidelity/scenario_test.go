//go:build e2e && linux

package fidelity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"
)

// scenario is run on a kubelet's node and on one of ours.
type scenario struct {
	Name string `json:"name"`
	// CI marks the few that every test run includes.
	CI bool `json:"ci,omitempty"`
	// Node gives the scenario nodes of its own, which are compared too.
	Node  *machine `json:"node,omitempty"`
	Steps []step   `json:"steps"`
}

// step is one change, after which both sides must come to the same state.
type step struct {
	// Name is that of the pod. The default is "pod".
	Name string `json:"name,omitempty"`
	// Pod is created. A container's image defaults to its name.
	Pod    *corev1.PodSpec   `json:"pod,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Set has the pod's kwokctl.dev annotations, and Fault the node's faults. null removes one.
	Set   map[string]*string `json:"set,omitempty"`
	Fault map[string]*string `json:"fault,omitempty"`
	// These are strategic merge patches: of the pod, of three of its subresources, and of the node.
	Patch     json.RawMessage `json:"patch,omitempty"`
	Resize    json.RawMessage `json:"resize,omitempty"`
	Status    json.RawMessage `json:"status,omitempty"`
	Ephemeral json.RawMessage `json:"ephemeral,omitempty"`
	PatchNode json.RawMessage `json:"patchNode,omitempty"`
	// Exit ends the present run of a container.
	Exit *exit `json:"exit,omitempty"`
	// Delete deletes the pod. A finalizer keeps its last status visible.
	Delete *metav1.DeleteOptions `json:"delete,omitempty"`
	// Create is a ConfigMap, Secret or PersistentVolumeClaim.
	Create json.RawMessage `json:"create,omitempty"`
	// IfRunning skips the step unless this container runs.
	IfRunning string `json:"ifRunning,omitempty"`
	// Reboot is the reboot of nodes that several cases share, once all have come to it.
	Reboot bool `json:"reboot,omitempty"`

	// Shows are texts that the kubelet's side must come to, so that two sides that do nothing do not pass.
	Shows []string `json:"shows,omitempty"`
	// Wait is the least time before the sides are compared.
	Wait metav1.Duration `json:"wait,omitzero"`
	// Timed also compares when the sides get there.
	Timed bool `json:"timed,omitempty"`
}

type exit struct {
	Container string `json:"container"`
	Code      int    `json:"code"`
}

func readYAML[T any](t *testing.T, path string) (value T) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.UnmarshalStrict(text, &value)
	}
	if err != nil {
		t.Fatal(path, err)
	}
	return value
}

func readScenarios(t *testing.T) (list []scenario) {
	paths, _ := filepath.Glob("scenarios/*.yaml") // The pattern is valid.
	for _, path := range paths {
		for _, s := range readYAML[[]scenario](t, path) {
			s.Name = strings.TrimSuffix(filepath.Base(path), ".yaml") + ": " + s.Name
			if !slices.ContainsFunc(s.Steps, func(s step) bool { return len(s.Shows) > 0 }) {
				t.Errorf("%s: no step says what the kubelet shows", s.Name)
			}
			list = append(list, s)
		}
	}
	return list
}

// place is where one side runs a scenario.
type place struct {
	*cluster
	node, namespace string
	// registry begins every image, and is the same for both sides. No other scenario has pulled these images.
	registry string
}

func prefixed(prefix string, values map[string]*string) []byte {
	annotations := map[string]*string{}
	for key, value := range values {
		annotations[prefix+key] = value
	}
	patch, _ := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": annotations}}) // Strings cannot fail to encode.
	return patch
}

func (p place) patch(ctx context.Context, name string, patch []byte, subresources ...string) error {
	patch = []byte(strings.ReplaceAll(string(patch), `"image":"`, `"image":"`+p.registry))
	_, err := p.client.CoreV1().Pods(p.namespace).Patch(ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, subresources...)
	return err
}

func (p place) patchNode(ctx context.Context, patch []byte) error {
	_, err := p.client.CoreV1().Nodes().Patch(ctx, p.node, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (p place) apply(ctx context.Context, s step) error {
	name := cmp.Or(s.Name, "pod")
	switch {
	case s.IfRunning != "" && statusOf(p.latest(name), s.IfRunning).State.Running == nil:
	case s.Pod != nil:
		return p.createPod(ctx, name, s)
	case s.Set != nil:
		return p.patch(ctx, name, prefixed("kwokctl.dev/", s.Set))
	case s.Fault != nil:
		return p.patchNode(ctx, prefixed("kwokctl.dev/fault.", s.Fault))
	case s.Patch != nil:
		return p.patch(ctx, name, s.Patch)
	case s.Resize != nil:
		return p.patch(ctx, name, s.Resize, "resize")
	case s.Status != nil:
		return p.patch(ctx, name, s.Status, "status")
	case s.Ephemeral != nil:
		return p.patch(ctx, name, s.Ephemeral, "ephemeralcontainers")
	case s.PatchNode != nil:
		return p.patchNode(ctx, s.PatchNode)
	case s.Exit != nil:
		return p.exit(ctx, name, *s.Exit)
	case s.Delete != nil:
		return p.client.CoreV1().Pods(p.namespace).Delete(ctx, name, *s.Delete)
	case s.Create != nil:
		var object metav1.TypeMeta
		if err := json.Unmarshal(s.Create, &object); err != nil {
			return err
		}
		return p.client.CoreV1().RESTClient().Post().Namespace(p.namespace).Resource(strings.ToLower(object.Kind)+"s").
			SetHeader("Content-Type", "application/json").Body([]byte(s.Create)).Do(ctx).Error()
	}
	return nil
}

func (p place) createPod(ctx context.Context, name string, s step) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: s.Labels, Annotations: map[string]string{}, Finalizers: []string{"fidelity.test/keep"}},
		Spec:       *s.Pod.DeepCopy(),
	}
	for key, value := range s.Set {
		pod.Annotations["kwokctl.dev/"+key] = *value
	}
	if pod.Spec.NodeName = p.node; len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{Name: "app"}}
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			containers[i].Image = p.registry + cmp.Or(containers[i].Image, name+"-"+containers[i].Name+":1")
		}
	}
	_, err := p.client.CoreV1().Pods(p.namespace).Create(ctx, pod, metav1.CreateOptions{})
	return err
}

// createNamespace returns once the namespace has what every pod needs.
func (p place) createNamespace(ctx context.Context) error {
	core := p.client.CoreV1()
	if _, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.namespace}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		_, accountErr := core.ServiceAccounts(p.namespace).Get(ctx, "default", metav1.GetOptions{})
		_, authorityErr := core.ConfigMaps(p.namespace).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		return accountErr == nil && authorityErr == nil, nil
	})
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// exit gives a container a run time that it has passed already, and takes that back before the next run has.
func (p place) exit(ctx context.Context, name string, e exit) error {
	pod := p.latest(name)
	before := statusOf(pod, e.Container)
	if before.State.Running == nil {
		return nil
	}
	runTime, code := "kwokctl.dev/run-time."+e.Container, "kwokctl.dev/exit-code."+e.Container
	restore := map[string]*string{runTime: nil, code: nil}
	for key := range restore {
		if value, set := pod.Annotations[key]; set {
			restore[key] = &value
		}
	}
	if err := p.patch(ctx, name, prefixed("", map[string]*string{runTime: new("2s"), code: new(fmt.Sprint(e.Code))})); err != nil {
		return err
	}
	// A kubelet that is stopping the pod shows nothing.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 5*time.Second, true, func(context.Context) (bool, error) {
		after := statusOf(p.latest(name), e.Container)
		return after.State.Running == nil || after.ContainerID != before.ContainerID, nil
	})
	return p.patch(ctx, name, prefixed("", restore))
}

func (p place) latest(name string) *corev1.Pod {
	p.mu.Lock()
	defer p.mu.Unlock()
	versions := p.pods[p.namespace][name]
	if len(versions) == 0 {
		return &corev1.Pod{}
	}
	return versions[len(versions)-1].pod
}

// clear removes the pods, so that they cost their node nothing more.
func (p place) clear(ctx context.Context) {
	for name := range p.history().pods {
		// A pod that stays does no harm to the result.
		_ = p.patch(ctx, name, []byte(`{"metadata": {"finalizers": null}}`))
		_ = p.client.CoreV1().Pods(p.namespace).Delete(ctx, name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
	}
}
