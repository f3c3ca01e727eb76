package readiness

import (
	"cmp"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

const (
	kindDeployment            = "Deployment"
	kindStatefulSet           = "StatefulSet"
	kindDaemonSet             = "DaemonSet"
	kindReplicaSet            = "ReplicaSet"
	kindReplicationController = "ReplicationController"
	kindJob                   = "Job"
	kindPod                   = "Pod"
)

// workload is what the kinds have in common.
type workload struct {
	Workload
	uid  types.UID
	pods []*corev1.Pod
	done bool
	// observed is true if the status is for the current generation.
	observed bool
	// needed is how many unfinished pods it should have now.
	needed int
	// inOrder is true if it creates no pod while another is not ready.
	inOrder bool
	// custom is true if Ready and Wanted do not count pods. Those of a custom workload are checked separately.
	custom bool
	// blocker is a cause in the workload itself, such as being paused.
	blocker finding
	// createError is why its pods cannot be created, if its status says.
	createError string
	// unmet has the goals that it has not reached. They do not affect done.
	unmet []finding
}

func (w *workload) complete() bool { return w.done && len(w.unmet) == 0 }

// survey finds out which workloads are done. It is the cheap part of a verdict.
type survey struct {
	objects *Objects
	// nodeReady is nil if nodes are hidden.
	nodeReady map[string]bool
	// outages has the names of the nodes with an outage fault.
	outages sets.Set[string]
	// leaving has the names of the nodes whose fleet was deleted.
	leaving sets.Set[string]
	// selectedOwners are the custom workloads in the scope. What they own is in the scope too.
	selectedOwners sets.Set[types.UID]
	workloads      []*workload
	done           int
	failed         bool
	// selected is true if any object is in the scope.
	selected bool
}

func newSurvey(objects *Objects) *survey {
	s := &survey{objects: objects, outages: sets.New[string](), selectedOwners: sets.New[types.UID]()}
	if !slices.Contains(objects.Hidden, resourceNodes) {
		s.nodeReady = make(map[string]bool, len(objects.Nodes))
		for _, node := range objects.Nodes {
			s.nodeReady[node.Name] = NodeUp(node)
			if fault.Stored(node.Annotations, fault.SilentTypes) {
				s.outages.Insert(node.Name)
			}
		}
	}
	s.leaving = objects.nodesOfDeletedFleets()
	for _, object := range objects.Custom {
		s.addCustom(object)
	}
	controllersListed := !slices.Contains(objects.Hidden, resourceReplicationControllers)
	owned := map[types.UID][]*corev1.Pod{}
	for _, pod := range objects.Pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		switch {
		case pod.DeletionTimestamp != nil:
		case isWorkload(owner), controllersListed && isReplicationController(owner):
			owned[owner.UID] = append(owned[owner.UID], pod)
		case owner != nil && pod.Status.Phase == corev1.PodFailed:
			// Its controller is not a built-in one, and may retry.
		default:
			s.add(kindPod, pod, []*corev1.Pod{pod}, func(w *workload) { s.barePod(w, pod) })
		}
	}
	for _, set := range objects.ReplicaSets {
		if owner := metav1.GetControllerOfNoCopy(set); isWorkload(owner) {
			owned[owner.UID] = append(owned[owner.UID], owned[set.UID]...)
		} else {
			s.add(kindReplicaSet, set, owned[set.UID], func(w *workload) { s.replicaSet(w, set) })
		}
	}
	for _, controller := range objects.ReplicationControllers {
		s.add(kindReplicationController, controller, owned[controller.UID], func(w *workload) { s.replicationController(w, controller) })
	}
	for _, deployment := range objects.Deployments {
		s.add(kindDeployment, deployment, owned[deployment.UID], func(w *workload) { s.deployment(w, deployment) })
	}
	for _, set := range objects.StatefulSets {
		s.add(kindStatefulSet, set, owned[set.UID], func(w *workload) { s.statefulSet(w, set) })
	}
	for _, set := range objects.DaemonSets {
		s.add(kindDaemonSet, set, owned[set.UID], func(w *workload) { s.daemonSet(w, set) })
	}
	for _, job := range objects.Jobs {
		s.add(kindJob, job, owned[job.UID], func(w *workload) { surveyJob(w, job) })
	}
	s.addAPIServices()
	s.addFleets()
	s.addGoals()
	return s
}

// isWorkload reports whether the owner is a built-in workload, and not a custom kind of the same name.
func isWorkload(owner *metav1.OwnerReference) bool {
	if owner == nil {
		return false
	}
	switch owner.Kind {
	case kindDeployment, kindStatefulSet, kindDaemonSet, kindReplicaSet:
		return owner.APIVersion == "apps/v1"
	}
	return owner.Kind == kindJob && owner.APIVersion == "batch/v1"
}

func isReplicationController(owner *metav1.OwnerReference) bool {
	return owner != nil && owner.Kind == kindReplicationController && owner.APIVersion == "v1"
}

// NodeUp reports whether a node is Ready, and has no fault that takes it down. The
// condition alone lags: in an outage it stays True until the node controller notices.
func NodeUp(node *corev1.Node) bool {
	return kubestatus.NodeReady(node) && !fault.Stored(node.Annotations, fault.DownTypes)
}

func (s *survey) add(kind string, object metav1.Object, pods []*corev1.Pod, fill func(*workload)) {
	if object.GetDeletionTimestamp() != nil || !s.selects(object) {
		return
	}
	w := &workload{Workload: Workload{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}, uid: object.GetUID(), pods: pods}
	fill(w)
	s.selected = true
	s.record(w)
}

func (s *survey) record(w *workload) {
	s.workloads = append(s.workloads, w)
	s.failed = s.failed || w.Failed
	if w.done {
		s.done++
	}
}

func (s *survey) selects(object metav1.Object) bool {
	if selector := s.objects.Scope.Selector; selector == nil || selector.Matches(labels.Set(object.GetLabels())) {
		return true
	}
	// Custom workloads are visited in no order, so one does not select another.
	_, custom := object.(*unstructured.Unstructured)
	owner := metav1.GetControllerOfNoCopy(object)
	return !custom && owner != nil && s.selectedOwners.Has(owner.UID)
}

func (s *survey) selectorMatchesNothing() bool {
	selector := s.objects.Scope.Selector
	return !s.selected && selector != nil && !selector.Empty()
}

func (s *survey) state() State {
	switch {
	case s.failed:
		return Failed
	case s.done < len(s.workloads), s.selectorMatchesNothing():
		return Stuck
	}
	return Ready
}

// pods counts those that the workloads want, and of them those that are ready or have succeeded.
func (s *survey) pods() (ready, wanted int) {
	for _, w := range s.workloads {
		if w.custom {
			continue
		}
		wanted += w.Wanted
		if w.done {
			ready += w.Wanted
		} else {
			ready += min(w.Ready, w.Wanted)
		}
	}
	return ready, wanted
}

// isAvailable reports whether a pod and its node are both Ready and have no fault. The pod's own status lags behind those.
func (s *survey) isAvailable(pod *corev1.Pod) bool {
	return !kubestatus.Finished(pod.Status.Phase) && kubestatus.PodReady(pod) && !hasFault(pod) && !s.leaving.Has(pod.Spec.NodeName) &&
		(s.nodeReady == nil || s.nodeReady[pod.Spec.NodeName])
}

func hasFault(pod *corev1.Pod) bool {
	return len(pod.Annotations) > 0 && fault.Stored(pod.Annotations, fault.PodTypes())
}

// rollout counts the pods too, because a workload's status lags behind the deletion of a pod.
func (s *survey) rollout(w *workload, wanted int32, statusAgrees bool) {
	w.Wanted, w.needed = int(wanted), int(wanted)
	for _, pod := range w.pods {
		if s.isAvailable(pod) {
			w.Ready++
		}
	}
	w.done = w.observed && statusAgrees && w.Ready >= w.Wanted
}

func (s *survey) barePod(w *workload, pod *corev1.Pod) {
	// Older kubelets do not say which generation they have seen.
	seen := kubestatus.PodCondition(pod, corev1.PodReady).ObservedGeneration
	w.observed, w.Wanted, w.Failed = seen == 0 || seen >= pod.Generation, 1, pod.Status.Phase == corev1.PodFailed
	w.done = pod.Status.Phase == corev1.PodSucceeded || w.observed && s.isAvailable(pod)
}

func (s *survey) deployment(w *workload, deployment *appsv1.Deployment) {
	status, wanted := &deployment.Status, ptr.Deref(deployment.Spec.Replicas, 1)
	w.observed = status.ObservedGeneration >= deployment.Generation
	s.rollout(w, wanted, status.UpdatedReplicas == wanted && status.Replicas == wanted && status.AvailableReplicas >= wanted)
	if deployment.Spec.Paused && status.UpdatedReplicas < wanted {
		w.blocker = finding{reason: Paused, summary: "paused", message: "continue with `kubectl rollout resume`"}
	}
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Reason == failedCreate || condition.Reason == "ReplicaSetCreateError" {
			// In a rolling update, old pods make up the number.
			w.createError, w.needed = condition.Message, w.Wanted+int(status.Replicas-status.UpdatedReplicas)
		}
	}
}

func (s *survey) replicaSet(w *workload, set *appsv1.ReplicaSet) {
	status, wanted := &set.Status, ptr.Deref(set.Spec.Replicas, 1)
	w.observed = status.ObservedGeneration >= set.Generation
	s.rollout(w, wanted, status.Replicas == wanted && status.AvailableReplicas >= wanted)
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Reason == failedCreate {
			w.createError = condition.Message
		}
	}
}

func (s *survey) replicationController(w *workload, controller *corev1.ReplicationController) {
	status, wanted := &controller.Status, ptr.Deref(controller.Spec.Replicas, 1)
	w.observed = status.ObservedGeneration >= controller.Generation
	s.rollout(w, wanted, status.Replicas == wanted && status.AvailableReplicas >= wanted)
	for _, condition := range status.Conditions {
		if condition.Type == corev1.ReplicationControllerReplicaFailure && condition.Reason == failedCreate {
			w.createError = condition.Message
		}
	}
}

func (s *survey) statefulSet(w *workload, set *appsv1.StatefulSet) {
	status, wanted := &set.Status, ptr.Deref(set.Spec.Replicas, 1)
	toUpdate := wanted
	if strategy := set.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	w.observed = status.ObservedGeneration >= set.Generation
	w.inOrder = set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	s.rollout(w, wanted, status.UpdatedReplicas >= toUpdate && status.Replicas == wanted && status.AvailableReplicas >= wanted)
}

func (s *survey) daemonSet(w *workload, set *appsv1.DaemonSet) {
	status := &set.Status
	// A new node changes what is wanted, but not the generation.
	wanted := max(status.DesiredNumberScheduled, s.nodesFor(&set.Spec.Template.Spec))
	w.observed = status.ObservedGeneration >= set.Generation && status.DesiredNumberScheduled == wanted
	updated := status.UpdatedNumberScheduled >= wanted || set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	s.rollout(w, wanted, updated && status.NumberAvailable >= wanted)
}

// nodesFor is a lower bound on a DaemonSet's desired pods, as its controller adds tolerations.
func (s *survey) nodesFor(spec *corev1.PodSpec) (count int32) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec})
	blocks := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	for _, node := range s.objects.Nodes {
		matches, _ := affinity.Match(node) // The controller ignores the error too.
		_, untolerated := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, spec.Tolerations, blocks, false)
		if matches && !untolerated && cmp.Or(spec.NodeName, node.Name) == node.Name {
			count++
		}
	}
	return count
}

func surveyJob(w *workload, job *batchv1.Job) {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	w.Ready, w.Wanted = int(job.Status.Succeeded), int(ptr.Deref(job.Spec.Completions, parallelism))
	w.needed = min(int(parallelism), w.Wanted-w.Ready)
	w.observed = job.Status.StartTime != nil
	if ptr.Deref(job.Spec.Suspend, false) {
		w.blocker = finding{reason: Suspended, summary: "suspended"}
	} else if parallelism == 0 {
		w.blocker = finding{reason: Suspended, summary: "parallelism is 0"}
	}
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			w.done = true
		// FailureTarget is final too, and is set before the pods stop.
		case condition.Type == batchv1.JobFailed, condition.Type == batchv1.JobFailureTarget:
			w.Failed = true
			w.blocker = finding{reason: JobFailed, summary: withDetail("failed", condition.Reason), message: condition.Message}
		}
	}
}
