//go:build e2e

package e2e

import (
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const (
	kustomizeDir = "../../kustomize/"
	installData  = "testdata/kustomize/"
	// tolerant is the part of a pod's spec that lets it onto the example fleets.
	tolerant = "tolerations: [{operator: Exists, effect: NoSchedule}]\n"
)

// TestKustomize installs the manifests as a user does, and runs their pods' command with their ServiceAccount's permissions.
func TestKustomize(t *testing.T) {
	t.Parallel()
	policy, err := filepath.Abs(installData + "audit.yaml")
	if err != nil {
		t.Fatal(err)
	}
	s := installation{newNodeCluster(t, "--disable=kwok-controller", "--simulate-metrics=false", "--kube-audit-policy="+policy,
		"--extra-args=kube-apiserver=enable-admission-plugins=OwnerReferencesPermissionEnforcement")}
	s.kubectl("label", "namespace", metav1.NamespaceSystem, "pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted")
	s.apply("-k", kustomizeDir+"kwok")
	s.kubectl("wait", "--for=condition=Established", "--timeout="+waitTimeout.String(), "crd", "--selector=app="+installedName)

	s.subtest("the account is refused what it does not need", installation.checkRefusals)
	s.subtest("one replica", func(s installation) {
		pod := s.controllerPods(1)[0]
		process := s.runPod(pod)
		s.useFleets(pod)
		s.useKubeletAPI(process)
		s.useRules()
		s.useStages()
	})
	s.subtest("shards with every component", installation.useShards)
	// A dry run needs the overlay's namespace, and the base's Deployment could not replace the overlay's.
	s.kubectl("delete", "deployment", installedName, "-n", metav1.NamespaceSystem)
	s.subtest("each kustomization is accepted", installation.checkAcceptance)

	used, forbidden := s.requests()
	s.equal("forbidden requests", sets.List(forbidden), []string{})
	// No subtest can be sure to provoke these.
	rare := sets.New(
		// They follow a conflict, or an event that repeats.
		"get coordination.k8s.io/leases", "get persistentvolumeclaims", "get persistentvolumes", "patch persistentvolumes", "patch events",
		// It follows a node that goes while a volume is made for it.
		"update persistentvolumeclaims",
		// It follows a change of a node's volume limit.
		"update storage.k8s.io/csinodes",
		// The controller manager may do these first.
		"get kwokctl.dev/nodefleets", "update kwokctl.dev/nodefleets", "delete resource.k8s.io/resourceslices",
		"patch persistentvolumeclaims/status", "patch persistentvolumes/status",
		// Admission asks for it, with no request.
		"update kwokctl.dev/nodefleets/finalizers",
	)
	s.equal("permissions that were never used", sets.List(s.granted().Difference(used).Difference(rare)), []string{})
}

func (s installation) checkRefusals() {
	for _, request := range []authorizationv1.ResourceAttributes{
		{Verb: "get", Resource: "secrets", Namespace: metav1.NamespaceSystem},
		{Verb: "list", Resource: "configmaps"},
		{Verb: "create", Resource: "pods", Namespace: metav1.NamespaceDefault},
		{Verb: "impersonate", Resource: "users"},
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: metav1.NamespaceSystem},
		{Verb: "create", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
		{Verb: "create", Resource: "persistentvolumes"},
	} {
		review, err := s.client.AuthorizationV1().SubjectAccessReviews().Create(s.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: "system:serviceaccount:kube-system:" + installedName, ResourceAttributes: &request},
		}, metav1.CreateOptions{})
		s.check(err)
		s.equal("may "+request.Verb+" "+request.Resource, review.Status.Allowed, false)
	}
}

func (s installation) checkAcceptance() {
	if _, err := s.run("kubectl", "create", "deployment", "lax", "--image=example.test/lax", "-n", metav1.NamespaceSystem,
		"--dry-run=server", "--warnings-as-errors"); err == nil || !strings.Contains(err.Error(), "restricted") {
		s.Errorf("a pod with no security context gave %v", err)
	}
	overlay, err := os.ReadFile(installData + "everything/kustomization.yaml")
	s.check(err)
	rendered := s.TempDir()
	s.check(filepath.WalkDir(kustomizeDir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "kustomization.yaml" {
			return err
		}
		dir := filepath.Dir(file)
		if filepath.Base(filepath.Dir(dir)) != "components" {
			s.check(os.WriteFile(filepath.Join(rendered, url.PathEscape(strings.TrimPrefix(dir, kustomizeDir))+".yaml"), s.render(dir), 0o600))
		} else if !strings.Contains(string(overlay), dir+"\n") {
			s.Errorf("%severything lacks %s", installData, dir)
		}
		return nil
	}))
	s.kubectl("apply", "--warnings-as-errors", "--server-side", "--force-conflicts", "--dry-run=server", "-f", rendered)
}

func (s installation) render(dir string) []byte {
	s.Helper()
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	s.check(err)
	text, err := objects.AsYaml()
	s.check(err)
	return text
}

func (s installation) awaitFleets() {
	s.Helper()
	s.kubectl("wait", "--for=condition=Ready", "--timeout="+waitTimeout.String(), "nodefleets", "--all")
}

// schedule returns once a pod with this spec is Ready on a node of the fleet.
func (s installation) schedule(name, fleet, spec string) {
	s.Helper()
	s.addPod(name, "", func(pod *corev1.Pod) {
		pod.Spec = fromYAML[corev1.PodSpec](s.T, tolerant+spec)
		pod.Spec.NodeSelector = map[string]string{"kwokctl.dev/fleet": fleet}
	})
	s.awaitPod(name, "be Ready", podReady)
}

func (s installation) remove(pod string) {
	s.Helper()
	s.check(s.pods().Delete(s.Context(), pod, metav1.DeleteOptions{}))
	s.awaitPodGone(pod)
}

func (s installation) useFleets(controller corev1.Pod) {
	for _, fleet := range []string{"zones", "gpu", "gpu-dra"} {
		s.apply("-k", kustomizeDir+"fleet/"+fleet)
	}
	s.apply("-f", installData+"objects.yaml")
	s.awaitFleets()
	for _, zone := range []string{"zone-a", "zone-b", "zone-c"} {
		s.equal("nodes in "+zone, len(s.listNodes(corev1.LabelTopologyZone+"="+zone)), 10)
	}
	s.equal("the kubelets' port", s.node("zones-0").Status.DaemonEndpoints.KubeletEndpoint.Port, controller.Spec.Containers[0].Ports[0].ContainerPort)
	s.schedule("train", "gpu", "containers: [{name: app, image: example.test/app, resources: {limits: {nvidia.com/gpu: 8}}}]")
	s.schedule("claim", "gpu-dra", "containers: [{name: app, image: example.test/app}]\nresourceClaims: [{name: gpu, resourceClaimName: gpu}]")

	// The fleet "bare" has no taint, so only affinity keeps the controller off it.
	s.check(s.client.CoreV1().Pods(controller.Namespace).Delete(s.Context(), controller.Name, metav1.DeleteOptions{}))
	s.await("the controller's next pod to be refused", func() bool {
		next := s.controllerPods(1)[0]
		return next.UID != controller.UID && len(next.Status.Conditions) > 0 && next.Status.Conditions[0].Reason == corev1.PodReasonUnschedulable
	})

	s.kubectl("patch", "nodefleet", "gpu-dra", "--type=json", "-p",
		`[{"op": "replace", "path": "/spec/devices/0/count", "value": 9}, {"op": "replace", "path": "/spec/replicas", "value": 5}]`)
	s.await("a ninth device", func() bool {
		list, err := s.client.ResourceV1().ResourceSlices().List(s.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=gpu-dra-0"})
		s.check(err)
		return len(list.Items) == 1 && len(list.Items[0].Spec.Devices) == 9
	})
	s.kubectl("delete", "nodefleet", "bare", "--cascade=foreground", "--timeout="+waitTimeout.String())
	s.addPod("drained", "zones-29", func(pod *corev1.Pod) {
		pod.Spec.Tolerations = fromYAML[corev1.PodSpec](s.T, tolerant).Tolerations
	})
	s.awaitPod("drained", "be Ready", podReady)
	s.kubectl("scale", "nodefleet", "zones", "--replicas=29")
	s.awaitPodGone("drained")
	s.await("the fleet to shrink", func() bool { return len(s.listNodes("kwokctl.dev/fleet=zones")) == 29 })
}

func (s installation) useKubeletAPI(process podProcess) {
	client, base := s.kubeletClient(), "https://"+process.address
	if code, body := s.fetch(client, base+"/containerLogs/default/train/app"); code != http.StatusOK {
		s.Errorf("logs gave %d: %s", code, body)
	}
	for kind, path := range map[string]string{
		"Exec":        "/exec/default/train/app?command=true&output=1",
		"Attach":      "/attach/default/train/app?output=1",
		"PortForward": "/portForward/default/train",
	} {
		// No object serves these, but kwok must look for one.
		if code, body := s.fetch(client, base+path); code >= http.StatusInternalServerError || strings.Contains(body, "forbidden") {
			s.Errorf("%s gave %d: %s", kind, code, body)
		}
	}
}

func (s installation) useRules() {
	s.kubectl("wait", "--for=condition=Accepted", "--timeout="+waitTimeout.String(), "--all",
		"noderules,podrules,metrics.kwok.x-k8s.io,resourceusages,clusterresourceusages")
	s.awaitNode("zones-0", "get the rule's label", func(node *corev1.Node) bool { return node.Labels["example.test/rack"] == "r7" })

	s.addPod("too-big", "zones-0", func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources = fromYAML[corev1.ResourceRequirements](s.T, "requests: {cpu: 9}")
	})
	s.awaitPod("too-big", "be rejected", func(pod *corev1.Pod) bool { return pod.Status.Reason == "OutOfcpu" })

	_, err := s.pods().Patch(s.Context(), "train", types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"kwokctl.dev/fault.not-ready": "1h"}}}`), metav1.PatchOptions{})
	s.check(err)
	s.awaitPod("train", "have its fault", func(pod *corev1.Pod) bool { return !podReady(pod) })
	s.remove("train")
}

func (s installation) useStages() {
	s.apply("-k", kustomizeDir+"stage/fast")
	s.apply("-f", installData+"stages.yaml")
	s.kubectl("wait", "--for=condition=Accepted", "--timeout="+waitTimeout.String(), "stages", "--all")
	s.createNode("metadata: {name: staged, labels: {type: kwok, stage: me}, annotations: {kwok.x-k8s.io/node: fake}}")
	s.awaitNode("staged", "be staged", func(node *corev1.Node) bool {
		return node.Labels["stage"] == "done" && nodeReady(node).Status == corev1.ConditionTrue
	})
	s.addPod("staged", "staged", func(pod *corev1.Pod) { pod.Labels = map[string]string{"stage": "me"} })
	s.awaitPod("staged", "be staged", func(pod *corev1.Pod) bool { return pod.Labels["stage"] == "done" && podReady(pod) })
	s.remove("staged")
	s.kubectl("delete", "stages", "--all")
}

func (s installation) useShards() {
	if _, err := s.run("kubectl", "apply", "-k", s.abs(kustomizeDir+"sharded")); err == nil || !strings.Contains(err.Error(), "field is immutable") {
		s.Errorf("the overlay over the base gave %v", err)
	}
	s.kubectl("delete", "deployment", installedName, "-n", metav1.NamespaceSystem)
	s.controllerPods(0)
	s.apply("-k", installData+"everything")
	var processes []podProcess
	for _, pod := range s.controllerPods(3) {
		processes = append(processes, s.runPod(pod))
	}
	s.await("the budget to cover the replicas", func() bool {
		budget, err := s.client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceSystem).Get(s.Context(), installedName, metav1.GetOptions{})
		s.check(err)
		return budget.Status.ExpectedPods == 3 && budget.Status.DesiredHealthy == 2
	})
	s.await("three shares", func() bool {
		return !slices.ContainsFunc(processes, func(process podProcess) bool {
			_, metrics := s.fetch(http.DefaultClient, "http://"+process.address+"/metrics")
			return !strings.Contains(metrics, "\nkwok_replicas 3\n") || strings.Contains(metrics, "\nkwok_replica_nodes 0\n")
		})
	})
	processes[0].stop()
	s.useMetricsAPI(processes[1])
	s.useWorkloads()
}

// useMetricsAPI forwards the Service to the process, as a cluster's network would to a ready pod.
func (s installation) useMetricsAPI(process podProcess) {
	s.kubectl("annotate", "service", installedName, "-n", metav1.NamespaceSystem, "kwokctl.dev/forward-to="+process.address)
	s.apply("-f", installData+"endpoint.yaml")
	s.await("kubectl top", func() bool {
		output, _ := s.run("kubectl", "top", "node", "zones-0") // It fails until the API is available.
		return strings.Contains(output, "zones-0")
	})
}

func (s installation) useWorkloads() {
	s.apply("-f", installData+"workloads.yaml")
	s.schedule("db", "zones", `containers: [{name: app, image: example.test/app, volumeMounts: [{name: data, mountPath: /data}], env: [
  {name: A, valueFrom: {configMapKeyRef: {name: db, key: a}}}, {name: B, valueFrom: {secretKeyRef: {name: db, key: b}}}]}]
volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`)
	s.kubectl("wait", "--for=jsonpath={.status.loadBalancer.ingress[0].ip}", "--timeout="+waitTimeout.String(), "service/db")
	s.kubectl("patch", "pvc", "data", "-p", `{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}`)
	s.kubectl("wait", "--for=jsonpath={.status.capacity.storage}=2Gi", "--timeout="+waitTimeout.String(), "pvc/data")
	s.kubectl("annotate", "storageclass", "other", "storageclass.kubernetes.io/is-default-class=true")
	s.remove("db")
	s.removeClaim("data")
	s.await("our class to stop being the default", func() bool {
		class, err := s.client.StorageV1().StorageClasses().Get(s.Context(), "virtual", metav1.GetOptions{})
		s.check(err)
		return len(class.Annotations) == 0
	})

	s.apply("-k", kustomizeDir+"stage/volume/fast")
	s.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "--timeout="+waitTimeout.String(), "pvc/staged")
	s.removeClaim("staged")
}

func (s installation) removeClaim(name string) {
	s.Helper()
	s.check(s.client.CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault).Delete(s.Context(), name, metav1.DeleteOptions{}))
	s.await("the volume of "+name+" to go", func() bool {
		volumes, err := s.client.CoreV1().PersistentVolumes().List(s.Context(), metav1.ListOptions{})
		s.check(err)
		return len(volumes.Items) == 0
	})
}
