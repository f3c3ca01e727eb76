package pod

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	pod, err := c.pods.Get(key)
	if err != nil {
		return 0, err
	}
	running := c.processesOf(key, bound(pod))
	if bound(pod) == nil {
		c.podStates.put(key, podState{})
		c.stages.Forget(key)
		return 0, nil
	}
	host := c.nodes.Lookup(pod.Spec.NodeName)
	if !host.Managed() || host.Silent || c.settings.Disregard.Match(pod) {
		if running != nil {
			c.loseNode(pod, host)
		}
		return 0, nil
	}
	leave, ours := c.settings.Share.EnterPods(host.Name)
	if !ours {
		c.podStates.put(key, podState{})
		c.stages.Forget(key)
		return 0, nil
	}
	defer leave()
	faults := readFaults(pod, time.Now())
	staged := c.stages.Active()
	if staged {
		faults.suspendStages(pod)
	}
	if faults.annotations != nil {
		wanted := *pod
		wanted.Annotations = faults.annotations
		if _, err := c.pods.Update(ctx, &wanted, c.client.Pods(pod.Namespace).Update); err != nil {
			return 0, fmt.Errorf("set the end times of faults: %w", err)
		}
		return 0, nil
	}

	known := c.podStates.get(key, pod.UID)
	defer func() { c.podStates.put(key, known) }()
	w := c.inputsOn(host, pod)
	w.faults, w.memory, w.processes = faults.active, known.memory, running
	// Stages, and not a node's return, decide how their pods go on.
	w.down = w.down || staged && !host.Ready && !w.awaitsRestart(pod)
	staged = staged && !c.faulted(pod, host, w)
	if !staged {
		c.stages.Forget(key)
	} else if running == nil {
		if result, err := c.play(ctx, pod, host, faults, &known); err != nil || result.Handled {
			return result.RequeueAfter, err
		}
	}
	var problems []string
	w.behavior, problems = behavior.For(pod, c.rules.Current(), c.settings.Defaults)
	if running != nil {
		w.behavior = w.behavior.WithProcesses(running.runs)
	}
	wake, allocated := faults.wake, pod
	if !w.down && pod.DeletionTimestamp == nil && !finished(pod) {
		known.problems = c.warnInvalid(ctx, pod, append(problems, faults.problems...), known.problems)
		var waits bool
		if allocated, waits, err = c.admit(ctx, pod, host, &w); err != nil {
			return 0, err
		} else if waits {
			return admissionRetryInterval, nil
		}
		if w.rejection == (cause{}) && w.networkDown == "" {
			if waits, err = c.prepare(ctx, pod, host, &w); err != nil {
				return 0, err
			}
		}
		if waits || w.resizeRejection != (cause{}) {
			wake = earlier(wake, time.Now().Add(retryInterval))
		}
	}

	step := next(allocated, w, time.Now())
	unchanged := pod
	// A pod that is still shutting down must not turn Ready on a node that is down.
	if !w.down || pod.DeletionTimestamp == nil || kubestatus.Finished(step.status.Phase) {
		pod, err = c.write(ctx, pod, step)
		// A server drops the fields of a feature that is off, and then no event follows.
		if err == nil && step.paused && pod.ResourceVersion == unchanged.ResourceVersion {
			w.stored, w.resizeGranted, w.memory = true, false, step.memory
			step = next(allocated, w, time.Now())
			pod, err = c.write(ctx, pod, step)
		}
		if err != nil {
			return 0, err
		}
	}
	if running != nil {
		c.settings.Runtime.Sync(pod, w.wanted(pod, step.requests))
		// Only its processes can start or stop such a pod, so Stages act between and after.
		if staged && pod == unchanged && (finished(pod) || pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil) {
			result, err := c.play(ctx, pod, host, faults, &known)
			if err != nil {
				return 0, err
			}
			if finished(pod) && result.Matched {
				return result.RequeueAfter, nil
			} else if result.RequeueAfter > 0 {
				wake = earlier(wake, time.Now().Add(result.RequeueAfter))
			}
		}
	}
	if len(faults.active) == 0 && host.Ready && recovered(pod) {
		return 0, c.resumeStages(ctx, pod)
	}
	if known.memory = step.memory; finished(pod) && step.wake.IsZero() && len(step.requests) == 0 {
		// The API server updates a pod once more during its deletion, which syncs it again.
		if known = (podState{uid: pod.UID, removed: known.removed}); !known.removed {
			known.removed, err = c.remove(ctx, pod)
		}
		return until(faults.wake), err
	}
	return until(earlier(wake, step.wake)), nil
}

// write stores a step's status if it differs, records its events, and returns the updated pod.
func (c *Controller) write(ctx context.Context, pod *corev1.Pod, step step) (*corev1.Pod, error) {
	if !equality.Semantic.DeepEqual(&step.status, &pod.Status) {
		wanted := *pod
		wanted.Status = step.status
		sortAsKubelet(&wanted.Status)
		var err error
		if pod, err = c.pods.Update(ctx, &wanted, c.client.Pods(pod.Namespace).UpdateStatus); err != nil {
			return nil, fmt.Errorf("write status: %w", err)
		}
	}
	for _, image := range step.pulled {
		c.nodes.AddImage(pod.Spec.NodeName, image)
	}
	for _, event := range step.events {
		if slices.Contains(c.settings.EventTypes, event.kind) {
			c.record(ctx, pod, "kubelet", event)
		}
	}
	return pod, nil
}

// remove ends the grace period of a finished pod, if it is being deleted.
func (c *Controller) remove(ctx context.Context, pod *corev1.Pod) (removed bool, err error) {
	// Once the grace period is over, the API server deletes it along with the last finalizer.
	if pod.DeletionTimestamp == nil || len(pod.Finalizers) > 0 && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
		return false, nil
	}
	if err := c.pods.Delete(ctx, pod, c.client.Pods(pod.Namespace).Delete); err != nil {
		return false, fmt.Errorf("delete: %w", err)
	}
	return true, nil
}

// warnInvalid records an event for each problem that is not yet reported, and returns all problems.
func (c *Controller) warnInvalid(ctx context.Context, pod *corev1.Pod, problems, reported []string) []string {
	for _, problem := range problems {
		if !slices.Contains(reported, problem) {
			c.record(ctx, pod, "kwok-controller", event{kind: corev1.EventTypeWarning, reason: "InvalidSetting", message: fmt.Sprintf("Ignored: %.1000s", problem)})
		}
	}
	return problems
}

func until(wake time.Time) time.Duration {
	if wake.IsZero() {
		return 0
	}
	return max(time.Until(wake), time.Nanosecond)
}

// podState is what is kept of a pod between syncs. Losing it does no harm, and most pods have none.
type podState struct {
	uid types.UID
	memory
	problems []string
	// unmatched is true once an event has reported that no Stage matches the pod.
	unmatched bool
	// removed is true once the API server has accepted the pod's final delete.
	removed bool
}

type podStates struct {
	mu    sync.Mutex
	byPod map[workloop.Key]podState
}

func (m *podStates) get(key workloop.Key, uid types.UID) podState {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.byPod[key]; known.uid == uid {
		return known
	}
	return podState{uid: uid}
}

func (m *podStates) put(key workloop.Key, known podState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(known.exactTimes)+len(known.standing)+len(known.problems) == 0 && !known.unmatched && !known.removed {
		delete(m.byPod, key)
	} else {
		m.byPod[key] = known
	}
}
