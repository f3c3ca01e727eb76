//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// fleetCluster is a simulation that can also run kubectl.
type fleetCluster struct {
	simulation
	cluster cluster
}

func newFleetCluster(t *testing.T, flags ...string) fleetCluster {
	c := newCluster(t, flags...)
	return fleetCluster{cluster: c, simulation: simulation{T: t, client: c.client}}
}

func (s fleetCluster) subtest(name string, test func(fleetCluster)) {
	s.simulation.subtest(name, func(inner simulation) { test(fleetCluster{inner, s.cluster}) })
}

func (s fleetCluster) do(command string) string {
	s.Helper()
	output, err := s.cluster.run(strings.Fields(command)...)
	s.check(err)
	return output
}

func (s fleetCluster) apply(text string) error {
	file := filepath.Join(string(s.cluster.sandbox), "objects.yaml")
	s.check(os.WriteFile(file, []byte(text), 0o600))
	_, err := s.cluster.run("kubectl", "apply", "-f", file)
	return err
}

func (s fleetCluster) applyFleet(name, spec string) error {
	return s.apply(fmt.Sprintf("apiVersion: %s\nkind: NodeFleet\nmetadata: {name: %s}\nspec: {%s}", v1alpha1.APIVersion, name, spec))
}

// setFleet applies a spec, and returns the fleet once its Ready condition has the given reason.
func (s fleetCluster) setFleet(name, spec, reason string) v1alpha1.NodeFleet {
	s.Helper()
	s.check(s.applyFleet(name, spec))
	return s.awaitFleet(name, reason)
}

func (s fleetCluster) awaitFleet(name, reason string) (fleet v1alpha1.NodeFleet) {
	s.Helper()
	if !poll(func() bool {
		text, err := s.client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.APIVersion, "nodefleets", name).DoRaw(s.Context())
		s.check(err)
		fleet = v1alpha1.NodeFleet{}
		s.check(yaml.Unmarshal(text, &fleet))
		ready := meta.FindStatusCondition(fleet.Status.Conditions, v1alpha1.ConditionReady)
		return fleet.Status.ObservedGeneration == fleet.Generation && ready.Reason == reason
	}) {
		s.Fatalf("gave up waiting for fleet %s to be %s: %+v", name, reason, fleet.Status)
	}
	return fleet
}

func (s fleetCluster) says(fleet v1alpha1.NodeFleet, condition, text string) {
	s.Helper()
	if got := meta.FindStatusCondition(fleet.Status.Conditions, condition); got.Status != metav1.ConditionFalse || !strings.Contains(got.Message, text) {
		s.Errorf("condition is %+v, want False with %q", got, text)
	}
}

// zones lists the nodes of a fleet as NAME/ZONE.
func (s fleetCluster) zones(fleet string) (result []string) {
	list, err := s.client.CoreV1().Nodes().List(s.Context(), metav1.ListOptions{LabelSelector: v1alpha1.FleetLabel + "=" + fleet})
	s.check(err)
	for _, node := range list.Items {
		result = append(result, node.Name+"/"+node.Labels[corev1.LabelTopologyZone])
	}
	return result
}

// With no controller manager, the garbage collector deletes nothing here.
func TestFleets(t *testing.T) {
	t.Parallel()
	s := newFleetCluster(t, "--disable=kube-controller-manager", "--extra-args=kwok-controller=manage-nodes-with-label-selector=!real")

	s.subtest("a fleet keeps its count and spread", func(s fleetCluster) {
		fleet := s.setFleet("web", "replicas: 6, zones: [a, b, c], capacity: {cpu: 4, memory: 8Gi, pods: 110}", "NodesReady")
		s.equal("ready replicas", fleet.Status.ReadyReplicas, int32(6))
		s.equal("nodes", s.zones("web"), []string{"web-0/a", "web-1/b", "web-2/c", "web-3/a", "web-4/b", "web-5/c"})
		s.equal("columns", strings.Fields(s.do("kubectl get nodefleet web --no-headers"))[:5], []string{"web", "6", "6", "6", "True"})
		s.do("kubectl scale nodefleet web --replicas 4")
		s.awaitFleet("web", "NodesReady")
		s.equal("nodes", s.zones("web"), []string{"web-0/a", "web-1/b", "web-2/c", "web-3/a"})

		old := s.node("web-1").UID
		s.check(s.client.CoreV1().Nodes().Delete(s.Context(), "web-1", metav1.DeleteOptions{}))
		s.await("a new web-1", func() bool { return len(s.zones("web")) == 4 && s.node("web-1").UID != old })
	})

	s.subtest("spec changes are applied and reverted, and other writers' fields are kept", func(s fleetCluster) {
		s.setFleet("web", `replicas: 2, zones: [p, q], labels: {tier: gold, team: a}, taints: [{key: accel, effect: NoSchedule}],
  capacity: {cpu: 8, example.com/tpu: 4}, reserved: {cpu: 0.5, memory: 6Gi}, kubeletVersion: v1.35.1`, "NodesReady")
		server, err := s.client.Discovery().ServerVersion()
		s.check(err)
		describe := func() string {
			node := s.node("web-0")
			free, tpus := node.Status.Allocatable, node.Status.Allocatable["example.com/tpu"]
			return fmt.Sprintf("%s,%s %v %s %s %s %s", node.Labels["tier"], node.Labels["team"],
				slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "accel" }),
				free.Cpu(), free.Memory(), &tpus, node.Status.NodeInfo.KubeletVersion)
		}
		s.equal("nodes", s.zones("web"), []string{"web-0/p", "web-1/q"})
		s.equal("web-0", describe(), "gold,a true 7500m 250Gi 4 v1.35.1")
		s.setFleet("web", "replicas: 2, labels: {tier: gold, team: a}, capacity: {cpu: 9}, reserved: {cpu: 1500m}", "NodesReady")
		s.await("more capacity, all of it reserved", func() bool { return describe() == "gold,a false 7500m 256Gi 0 "+server.GitVersion })
		s.do("kubectl label node web-0 team=mine --overwrite")
		s.setFleet("web", "replicas: 2", "NodesReady")
		s.await("the defaults", func() bool { return describe() == ",mine false 32 256Gi 0 "+server.GitVersion })
	})

	s.subtest("a refused spec changes no node", func(s fleetCluster) {
		for spec, cause := range map[string]string{
			"kubeletVersion: v1.20.0":      "kubelet v1.20.0 is too old",
			"labels: {real: machine}":      "would not manage node web-0",
			"reserved: {example.com/x: 1}": "1 is reserved, but the capacity is 0",
		} {
			s.says(s.setFleet("web", "replicas: 1, "+spec, "Refused"), v1alpha1.ConditionAccepted, cause)
			s.equal("nodes", s.zones("web"), []string{"web-0/", "web-1/"})
		}
		// No informer could decode these.
		err := s.applyFleet("bad", "bootDelay: soon, capacity: {text: '1e1.5', flag: true, none: [], list: [1], empty: {}, map: {a: 1}}")
		for _, field := range []string{"bootDelay", "capacity.text", "capacity.flag", "capacity.none", "capacity.list", "capacity.empty", "capacity.map"} {
			if err == nil || !strings.Contains(err.Error(), "spec."+field) {
				s.Errorf("%s gave error %v", field, err)
			}
		}
	})

	s.subtest("an existing node of the same name is left alone", func(s fleetCluster) {
		s.addNode("db-1", corev1.Node{})
		s.says(s.setFleet("db", "replicas: 2", "Blocked"), v1alpha1.ConditionReady, "node db-1 exists")
		s.do("kubectl delete nodefleet db --cascade=foreground")
		s.equal("nodes", s.zones("db"), []string(nil))
		s.equal("owners of db-1", len(s.node("db-1").OwnerReferences), 0)
	})

	s.subtest("nodes are deleted with their fleet unless orphaned, and a restart writes nothing", func(s fleetCluster) {
		s.setFleet("kept", "", "NodesReady")
		s.do("kubectl delete nodefleet kept --cascade=orphan")
		s.do("kubectl delete nodefleet web")
		s.await("web's nodes to go", func() bool { return s.zones("web") == nil })

		s.setFleet("gone", "replicas: 2", "NodesReady")
		before := s.setFleet("still", "zones: [a], capacity: {cpu: 1500m}", "NodesReady")
		s.do("stop component kwok-controller")
		s.do("kubectl delete nodefleet gone")
		const definitionVersion = "kubectl get crd nodefleets.kwokctl.dev -o jsonpath={.metadata.resourceVersion}"
		definition := s.do(definitionVersion)
		s.do(`kubectl patch crd noderules.kwokctl.dev --type=merge -p {"spec":{"names":{"categories":["older"]}}}`)
		s.do("start component kwok-controller")
		s.equal("an unchanged definition's version", s.do(definitionVersion), definition)
		s.equal("an older definition", s.do("kubectl get crd noderules.kwokctl.dev -o jsonpath={.spec.names.categories[0]}"), "kwokctl")
		s.await("gone's nodes to go", func() bool { return s.zones("gone") == nil })
		s.equal("owners of kept-0", len(s.node("kept-0").OwnerReferences), 0)
		s.equal("the fleet's version", s.awaitFleet("still", "NodesReady").ResourceVersion, before.ResourceVersion)
	})
}

const gpuClaims = `
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: nic.example.com}
spec: {selectors: [{cel: {expression: "false"}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.example.com
          selectors:
          - cel:
              expression: >-
                device.attributes["gpu.example.com"].model == "a100" && device.attributes["gpu.example.com"].cores > 100 &&
                device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) == 0
`

func TestDevices(t *testing.T) {
	t.Parallel()
	s := newFleetCluster(t)
	const gpus = "{driver: gpu.example.com, count: %d, attributes: {model: a100, cores: 108, cuda: {version: 12.4.0}}, capacity: {memory: 40Gi}}"
	published := func() []resourcev1.ResourceSlice {
		list, err := s.client.ResourceV1().ResourceSlices().List(s.Context(), metav1.ListOptions{})
		s.check(err)
		return list.Items
	}
	awaitSlices := func(sizes ...int) {
		s.await(fmt.Sprint("slices of ", sizes, " devices"), func() bool {
			return slices.EqualFunc(published(), sizes, func(slice resourcev1.ResourceSlice, size int) bool { return len(slice.Spec.Devices) == size })
		})
	}
	addPod := func(name string) {
		s.addPod(name, "", func(pod *corev1.Pod) {
			pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
		})
	}

	s.check(s.apply(gpuClaims))
	s.setFleet("gpu", fmt.Sprintf("devices: ["+gpus+", {driver: nic.example.com, count: 130}]", 2), "NodesReady")
	awaitSlices(2, 128, 2)
	for _, name := range []string{"first", "second"} {
		addPod(name)
		s.awaitPod(name, "be Ready", podReady)
	}
	addPod("third")
	s.awaitPod("third", "find no free GPU", func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return strings.Contains(c.Message, "cannot allocate all claims") })
	})
	own, err := s.client.ResourceV1().DeviceClasses().Get(s.Context(), "nic.example.com", metav1.GetOptions{})
	s.check(err)
	s.equal("the user's class", own.Spec.Selectors[0].CEL.Expression, "false")

	s.setFleet("gpu", fmt.Sprintf("devices: ["+gpus+"]", 3), "NodesReady")
	s.awaitPod("third", "be Ready", podReady)
	awaitSlices(3)
	s.check(s.client.ResourceV1().ResourceSlices().Delete(s.Context(), published()[0].Name, metav1.DeleteOptions{}))
	awaitSlices(3)

	// The last devices of the cluster go while the simulator is stopped.
	s.do("stop component kwok-controller")
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, v1alpha1.DevicesAnnotation+".fleet.gpu")
	_, err = s.client.CoreV1().Nodes().Patch(s.Context(), "gpu-0", types.MergePatchType, patch, metav1.PatchOptions{})
	s.check(err)
	s.do("start component kwok-controller")
	awaitSlices()

	s.check(s.apply(`{"apiVersion": "kwokctl.dev/v1alpha1", "kind": "NodeRule", "metadata": {"name": "fpga"}, "spec": {"devices": [{"driver": "fpga.example.com", "count": 5}]}}`))
	awaitSlices(5)
	s.do("kubectl delete nodefleet gpu")
	awaitSlices()
}
