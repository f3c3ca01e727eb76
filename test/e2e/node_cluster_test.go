//go:build e2e

package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// nodeCluster is a simulation whose nodes and rules are written in YAML.
type nodeCluster struct {
	simulation
	sandbox
	rules *gentype.Client[*v1alpha1.NodeRule]
}

func newNodeCluster(t *testing.T, flags ...string) nodeCluster {
	t.Helper()
	c := newCluster(t, flags...)
	s := nodeCluster{sandbox: c.sandbox, simulation: simulation{
		T:      t,
		client: c.client,
		stop:   func() { c.kwokctl("stop", "component", "kwok-controller") },
		start:  func() { c.kwokctl("start", "component", "kwok-controller") },
	}}
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig())
	s.check(err)
	scheme := runtime.NewScheme()
	s.check(v1alpha1.AddToScheme(scheme))
	config.QPS, config.APIPath, config.GroupVersion = -1, "/apis", &schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	s.check(err)
	s.rules = gentype.NewClient("noderules", client, runtime.NewParameterCodec(scheme), "", func() *v1alpha1.NodeRule { return &v1alpha1.NodeRule{} })
	return s
}

func (s nodeCluster) subtest(name string, test func(nodeCluster)) {
	s.simulation.subtest(name, func(inner simulation) {
		s.simulation = inner
		test(s)
	})
}

func fromYAML[T any](t *testing.T, text string) (object T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// createNode does not wait for the simulator.
func (s nodeCluster) createNode(manifest string) *corev1.Node {
	s.Helper()
	node, err := s.client.CoreV1().Nodes().Create(s.Context(), new(fromYAML[corev1.Node](s.T, manifest)), metav1.CreateOptions{})
	s.check(err)
	return node
}

func (s nodeCluster) patchNode(name, patch, subresource string) {
	s.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	s.check(err)
	_, err = s.client.CoreV1().Nodes().Patch(s.Context(), name, types.MergePatchType, body, metav1.PatchOptions{}, subresource)
	s.check(err)
}

func (s nodeCluster) listNodes(selector string) []corev1.Node {
	s.Helper()
	list, err := s.client.CoreV1().Nodes().List(s.Context(), metav1.ListOptions{LabelSelector: selector})
	s.check(err)
	return list.Items
}

func (s nodeCluster) awaitNode(name, what string, done func(*corev1.Node) bool) (node *corev1.Node) {
	s.Helper()
	s.await("node "+name+" to "+what, func() bool {
		node = s.node(name)
		return done(node)
	})
	return node
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// addPendingPod returns once the scheduler has refused a pod that may run on one node only.
func (s nodeCluster) addPendingPod(name, node, spec string) {
	s.Helper()
	s.addPod(name, "", func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		s.check(yaml.Unmarshal([]byte(spec), &pod.Spec))
	})
	s.awaitPod(name, "be refused", func(pod *corev1.Pod) bool {
		return len(pod.Status.Conditions) > 0 && pod.Status.Conditions[0].Reason == corev1.PodReasonUnschedulable
	})
}

// awaitPods waits until selector finds just so many pods, all Ready.
func (s nodeCluster) awaitPods(selector string, count int) {
	s.Helper()
	s.await("the pods "+selector, func() bool {
		list, err := s.pods().List(s.Context(), metav1.ListOptions{LabelSelector: selector})
		s.check(err)
		return len(list.Items) == count && !slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool { return !podReady(&pod) })
	})
}

// versions returns the resource version of every node and pod.
func (s nodeCluster) versions() map[string]string {
	s.Helper()
	versions := map[string]string{}
	for _, node := range s.listNodes("") {
		versions["node "+node.Name] = node.ResourceVersion
	}
	pods, err := s.pods().List(s.Context(), metav1.ListOptions{})
	s.check(err)
	for _, pod := range pods.Items {
		versions["pod "+pod.Name] = pod.ResourceVersion
	}
	return versions
}

// putRule creates a rule or replaces its spec.
func (s nodeCluster) putRule(name, spec string) {
	s.Helper()
	s.check(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		wanted := fromYAML[v1alpha1.NodeRuleSpec](s.T, spec)
		rule, err := s.rules.Get(s.Context(), name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = s.rules.Create(s.Context(), &v1alpha1.NodeRule{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: wanted}, metav1.CreateOptions{})
		} else if err == nil {
			rule.Spec = wanted
			_, err = s.rules.Update(s.Context(), rule, metav1.UpdateOptions{})
		}
		return err
	}))
}

// dropRule deletes a rule, if there is one.
func (s nodeCluster) dropRule(name string) {
	s.Helper()
	if err := s.rules.Delete(s.Context(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		s.check(err)
	}
}

// awaitRule waits until a condition of the rule's present generation has a reason.
func (s nodeCluster) awaitRule(name, kind, reason string) (rule *v1alpha1.NodeRule) {
	s.Helper()
	s.await("rule "+name+" to be "+reason, func() bool {
		var err error
		rule, err = s.rules.Get(s.Context(), name, metav1.GetOptions{})
		s.check(err)
		condition := meta.FindStatusCondition(rule.Status.Conditions, kind)
		return condition != nil && condition.Reason == reason && condition.ObservedGeneration == rule.Generation
	})
	return rule
}
