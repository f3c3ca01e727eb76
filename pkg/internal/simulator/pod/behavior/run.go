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

// Run is how one run of a container goes. Any of its delays may be Forever.
type Run struct {
	StartDelay, ReadinessDelay, RunTime, ShutdownTime time.Duration
	ExitCode                                          int32
	// ExitReason is empty for the usual reason of ExitCode.
	ExitReason                   string
	ImagePullFailure, NeverReady bool
}

// Run returns how the run of a container with the given restart count goes.
func (p Pod) Run(container string, restartCount int32) Run {
	spec, role := p.find(container)
	said := p.settings(spec, role)
	// below draws a number under limit. Each purpose has a draw of its own.
	below := func(purpose string, limit uint64) uint64 {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s/%s/%s/%d/%s", p.defaults.Seed, p.pod.Namespace, p.pod.Name, container, restartCount, purpose))
		return binary.BigEndian.Uint64(sum[:]) % limit
	}
	draw := func(purpose string, delay *span, otherwise time.Duration) time.Duration {
		if delay == nil {
			return otherwise
		}
		return delay.least + time.Duration(below(purpose, uint64(delay.most-delay.least)+1))
	}

	run := Run{RunTime: Forever}
	if outcome, followed := p.follow(spec, said); followed {
		if !outcome.Forever {
			run.RunTime, run.ExitCode = min(outcome.RunTime, Forever), outcome.ExitCode
		}
	} else if role == initializer || role == regular && ownedByJob(p.pod) {
		run.RunTime = 0
	}
	if said.failurePercent == nil || below("failure", 100) < uint64(*said.failurePercent) {
		run.ImagePullFailure, run.NeverReady = ptr.Deref(said.imagePullFailure, false), ptr.Deref(said.neverReady, false)
		if said.exitCode != nil || said.exitReason != nil {
			run.ExitReason = ptr.Deref(said.exitReason, "")
			run.ExitCode = ptr.Deref(said.exitCode, usualCode(run.ExitReason))
			if run.RunTime == Forever && run.ExitCode != 0 {
				run.RunTime = 0
			}
		}
	}
	run.StartDelay = draw("start", said.startDelay, 0)
	run.ReadinessDelay = draw("readiness", said.readinessDelay, 0)
	run.RunTime = draw("run", said.runTime, run.RunTime)
	run.ShutdownTime = draw("shutdown", said.shutdownTime, 0)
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
