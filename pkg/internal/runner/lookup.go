package runner

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/console"
)

// liveProcess is a container while its first process runs.
type liveProcess struct {
	container *sandbox.Container
	console   *console.Console
	// command has the variables and the directory that an exec inherits.
	command sandbox.Command
	cpu     *cpuHistory
}

func (r *Runner) process(uid types.UID, container string) (liveProcess, error) {
	if p := r.find(uid); p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		if run := p.runs[container]; run != nil && run.live.container != nil {
			return run.live, nil
		}
	}
	return liveProcess{}, fmt.Errorf("container %q is not running", container)
}

func (r *Runner) sandboxOf(uid types.UID) (*sandbox.Pod, error) {
	if p := r.find(uid); p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.sandbox != nil {
			return p.sandbox.Pod, nil
		}
	}
	return nil, fmt.Errorf("pod %s has no sandbox: it has not started, or has finished", uid)
}
