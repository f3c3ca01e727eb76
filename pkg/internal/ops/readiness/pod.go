package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// diagnose returns the first reason why an unfinished pod is not available.
func (j *judge) diagnose(pod *corev1.Pod) finding {
	node := pod.Spec.NodeName
	if node == "" {
		return j.unscheduled(pod)
	}
	switch ready, exists := j.nodeReady[node]; {
	case j.nodeReady != nil && !exists:
		return finding{NodeNotReady, "node does not exist", "bound to node " + node}
	case j.leaving.Has(node):
		return finding{NodeNotReady, "node is being deleted with its fleet", "on node " + node}
	case j.outages.Has(node):
		return finding{NodeNotReady, "node is in an outage", "on node " + node}
	case exists && !ready:
		return finding{NodeNotReady, "node is not Ready", "on node " + node}
	}
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	for index := range containers {
		if found := containerProblem(&containers[index]); found.reason != "" {
			if found.reason == CrashLoop {
				found.message = withDetail(found.message, j.failedCheck(pod))
			}
			return found
		}
	}
	if pod.Status.Phase != corev1.PodRunning {
		return j.unstarted(pod, containers)
	}
	ready := kubestatus.PodCondition(pod, corev1.PodReady)
	if ready.Status == corev1.ConditionTrue && hasFault(pod) {
		return finding{reason: NotReady, summary: "has a fault that the simulator has yet to apply"}
	}
	if ready.Reason == "ReadinessGatesNotReady" {
		var closed []string
		for _, gate := range pod.Spec.ReadinessGates {
			if kubestatus.PodCondition(pod, gate.ConditionType).Status != corev1.ConditionTrue {
				closed = append(closed, string(gate.ConditionType))
			}
		}
		return finding{NotReady, "waiting for readiness gate " + strings.Join(closed, ", "), ready.Message}
	}
	if probe := j.warning(pod.UID, "Unhealthy", "FailedPostStartHook"); probe != nil {
		ready.Message = withDetail(ready.Message, probe.Message)
	}
	return finding{NotReady, "running, but not ready", ready.Message}
}

// failedCheck returns the failure of a hook or probe for which a kubelet kills a container, as the exit code does not show that.
func (j *judge) failedCheck(pod *corev1.Pod) string {
	for _, event := range j.warnings[pod.UID] {
		if event.Reason == "FailedPostStartHook" || event.Reason == "Unhealthy" && !strings.HasPrefix(event.Message, "Readiness") {
			return event.Message
		}
	}
	return ""
}

func (j *judge) unscheduled(pod *corev1.Pod) finding {
	if len(pod.Spec.SchedulingGates) > 0 {
		var gates []string
		for _, gate := range pod.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		slices.Sort(gates)
		return finding{reason: SchedulingGated, summary: "held by scheduling gate " + strings.Join(gates, ", ")}
	}
	message := kubestatus.PodCondition(pod, corev1.PodScheduled).Message
	// The scheduler says nothing while it waits for a volume to be provisioned.
	if message == "" || strings.Contains(message, "unbound immediate PersistentVolumeClaims") || strings.Contains(message, `"VolumeBinding"`) {
		if found := j.unboundClaim(pod, message != ""); found.reason != "" {
			return found
		}
	}
	switch {
	case j.nodeReady != nil && len(j.nodeReady) == 0:
		return finding{Unschedulable, "the cluster has no nodes", message}
	case j.nodeReady != nil && j.readyNodes == 0:
		return finding{NodeNotReady, "no node is Ready", message}
	case message == "":
		return finding{reason: NotScheduled, summary: "waiting for scheduler " + pod.Spec.SchedulerName}
	}
	summary, known := j.schedulerSummaries[message]
	if !known {
		summary = summarizeFitError(message)
		j.schedulerSummaries[message] = summary
	}
	if strings.Contains(strings.ToLower(summary), "persistentvolumeclaim") {
		return finding{UnboundClaim, summary, message}
	}
	return finding{Unschedulable, summary, message}
}

// unboundClaim skips a claim that waits for its first consumer, unless the scheduler's message is about claims.
func (j *judge) unboundClaim(pod *corev1.Pod, schedulerNamesClaims bool) finding {
	for _, volume := range pod.Spec.Volumes {
		name := types.NamespacedName{Namespace: pod.Namespace}
		if volume.PersistentVolumeClaim != nil {
			name.Name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral != nil {
			name.Name = ephemeral.VolumeClaimName(pod, &volume)
		}
		claim := j.claims[name]
		if claim == nil || claim.Status.Phase != corev1.ClaimPending {
			continue
		}
		found := finding{UnboundClaim, "unbound claim with no storage class", "claim " + claim.Name + " is Pending"}
		if class := ptr.Deref(claim.Spec.StorageClassName, ""); class != "" {
			found.summary = "unbound claim of storage class " + class
		}
		if event := j.warning(claim.UID, "ProvisioningFailed", "FailedBinding", "VolumeMismatch"); event != nil {
			found.message = withDetail(found.message, event.Message)
			return found
		}
		if schedulerNamesClaims || claim.Annotations["volume.kubernetes.io/selected-node"] != "" {
			return found
		}
	}
	return finding{}
}

// containerProblem returns the zero value for a container that is running or about to start.
func containerProblem(status *corev1.ContainerStatus) finding {
	waiting := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{})
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
		return finding{ImagePull, "cannot pull image " + status.Image, waiting.Message}
	case "CreateContainerConfigError":
		if lack := missingConfig(waiting.Message); lack != "" {
			return finding{MissingConfig, lack, waiting.Message}
		}
	case "CrashLoopBackOff":
		return crashLoop(status, status.LastTerminationState.Terminated)
	case "", "ContainerCreating", "PodInitializing", "RestartingAllContainers":
		// A crash-looping container has no waiting reason between an exit and the back-off, or while it runs briefly.
		// The reason Unknown is that of a reboot.
		if end := status.State.Terminated; end != nil && end.ExitCode != 0 && end.Reason != "Unknown" {
			return crashLoop(status, end)
		}
		if end := status.LastTerminationState.Terminated; end != nil && end.ExitCode != 0 && !status.Ready && status.RestartCount > 1 {
			return crashLoop(status, end)
		}
		return finding{}
	}
	return finding{NotStarted, fmt.Sprintf("container %s cannot start: %s", status.Name, waiting.Reason), waiting.Message}
}

func crashLoop(status *corev1.ContainerStatus, end *corev1.ContainerStateTerminated) finding {
	restarts := fmt.Sprintf("restart count %d", status.RestartCount)
	if end == nil {
		return finding{CrashLoop, "crash loop: container " + status.Name, restarts}
	}
	return finding{CrashLoop, "crash loop: " + exit(status.Name, end), withDetail(restarts, end.Message)}
}

func exit(container string, end *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("container %s exited with code %d", container, end.ExitCode)
	if end.Reason != "" && end.Reason != "Error" && end.Reason != "Completed" {
		text += " (" + end.Reason + ")"
	}
	return text
}

func (j *judge) unstarted(pod *corev1.Pod, containers []corev1.ContainerStatus) finding {
	for _, status := range pod.Status.InitContainerStatuses {
		if status.State.Running != nil && !status.Ready {
			return finding{reason: NotStarted, summary: "waiting for init container " + status.Name}
		}
	}
	if event := j.warning(pod.UID, "NoStage", "StageFailed"); event != nil {
		return finding{NotStarted, "not started by its stages", event.Message}
	}
	event := j.warning(pod.UID, "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
	switch {
	case event != nil && missingConfig(event.Message) != "":
		return finding{MissingConfig, missingConfig(event.Message), event.Message}
	case event != nil && event.Reason == "FailedCreatePodSandBox":
		return finding{NotStarted, "cannot create the pod's sandbox", event.Message}
	case event != nil:
		return finding{NotStarted, "cannot mount a volume", event.Message}
	case len(containers) == 0:
		return finding{NotStarted, "not started by the kubelet", "on node " + pod.Spec.NodeName}
	}
	return finding{NotStarted, "containers are starting", kubestatus.PodCondition(pod, corev1.PodReadyToStartContainers).Message}
}

// failure says how a Failed pod ended.
func failure(pod *corev1.Pod) (summary, message string) {
	if pod.Status.Reason == "" {
		// Sidecars come last, as they are killed when the others end.
		for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
			if end := status.State.Terminated; end != nil && end.ExitCode != 0 {
				return exit(status.Name, end), end.Message
			}
		}
	}
	return cmp.Or(pod.Status.Reason, "no reason given"), pod.Status.Message
}
