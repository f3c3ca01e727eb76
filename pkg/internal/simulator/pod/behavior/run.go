package behavior

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Run describes one run of a container. Any of its delays may be Forever.
type Run struct {
	StartDelay, ReadinessDelay, RunTime, ShutdownTime time.Duration
	ExitCode                                          int32
	// ExitReason is empty for the usual reason of ExitCode.
	ExitReason                   string
	ImagePullFailure, NeverReady bool
	// ProbeTiming is true if probes pass only when their delay, period and threshold allow.
	ProbeTiming bool
}

// Run describes the run of a container that has the given restart count.
func (p Pod) Run(container string, restartCount int32) Run {
	spec, role := p.find(container)
	merged := p.settings(spec, role)
	// below returns a random number under limit. The numbers for different purposes are independent.
	below := func(purpose string, limit uint64) uint64 {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s/%s/%s/%d/%s", p.defaults.Seed, p.pod.Namespace, p.pod.Name, container, restartCount, purpose))
		return binary.BigEndian.Uint64(sum[:]) % limit
	}
	draw := func(purpose string, delay *delayRange, otherwise time.Duration) time.Duration {
		if delay == nil {
			return otherwise
		}
		return delay.min + time.Duration(below(purpose, uint64(delay.max-delay.min)+1))
	}

	run := Run{RunTime: Forever, ProbeTiming: ptr.Deref(merged.probeTiming, p.defaults.ProbeTiming)}
	if p.runs == nil || spec == nil || !p.runs(spec.Image) {
		if outcome, followed := p.follow(spec, merged); followed {
			if !outcome.Forever {
				run.RunTime, run.ExitCode = min(outcome.RunTime, Forever), outcome.ExitCode
			}
		} else if role == initializer || role == regular && ownedByJob(p.pod) {
			run.RunTime = 0
		}
	}
	if merged.failurePercent == nil || below("failure", 100) < uint64(*merged.failurePercent) {
		run.ImagePullFailure, run.NeverReady = ptr.Deref(merged.imagePullFailure, false), ptr.Deref(merged.neverReady, false)
		if merged.exitCode != nil || merged.exitReason != nil {
			run.ExitReason = ptr.Deref(merged.exitReason, "")
			run.ExitCode = ptr.Deref(merged.exitCode, usualCode(run.ExitReason))
			if run.RunTime == Forever && run.ExitCode != 0 {
				run.RunTime = 0
			}
		}
	}
	run.StartDelay = draw("start", merged.startDelay, 0)
	run.ReadinessDelay = draw("readiness", merged.readinessDelay, 0)
	run.RunTime = draw("run", merged.runTime, run.RunTime)
	run.ShutdownTime = draw("shutdown", merged.shutdownTime, 0)
	return run
}

func usualCode(reason string) int32 {
	switch reason {
	case "Completed":
		return 0
	case "OOMKilled":
		return 137
	}
	return 1
}

func ownedByJob(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == "Job" && strings.HasPrefix(owner.APIVersion, "batch/")
	})
}
