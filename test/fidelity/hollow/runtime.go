//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	apitest "k8s.io/cri-api/pkg/apis/testing"
	utilexec "k8s.io/utils/exec"
)

const (
	// callTime is how long it takes to start or stop a sandbox or a container, or to probe one. A real runtime takes about as
	// long, and the kubelet writes its status meanwhile. With no delay, the statuses that it writes would be left to chance.
	callTime = 300 * time.Millisecond
	// unseenRun is how long a container runs on past its end while no status shows it.
	unseenRun = 1500 * time.Millisecond
)

// containerRuntime adds exits, stop signals, probes and resources to the fake runtime, as containerd has them.
type containerRuntime struct {
	*apitest.FakeRuntimeService
	machine *machine
}

func (r *containerRuntime) Version(context.Context, string) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{Version: apitest.FakeVersion, RuntimeName: "simulated", RuntimeVersion: "1.0.0", RuntimeApiVersion: "1.0.0"}, nil
}

func (r *containerRuntime) Status(context.Context, bool) (*runtimeapi.StatusResponse, error) {
	network := &runtimeapi.RuntimeCondition{Type: runtimeapi.NetworkReady, Status: true}
	if fault := r.machine.networkFault(); fault != "" {
		network = &runtimeapi.RuntimeCondition{Type: runtimeapi.NetworkReady, Reason: "NetworkPluginNotReady", Message: "simulated fault: " + fault}
	}
	return &runtimeapi.StatusResponse{
		Status:          &runtimeapi.RuntimeStatus{Conditions: []*runtimeapi.RuntimeCondition{{Type: runtimeapi.RuntimeReady, Status: true}, network}},
		RuntimeHandlers: []*runtimeapi.RuntimeHandler{{Features: &runtimeapi.RuntimeHandlerFeatures{RecursiveReadOnlyMounts: true, UserNamespaces: true}}},
		Features:        &runtimeapi.RuntimeFeatures{SupplementalGroupsPolicy: true},
	}, nil
}

func (r *containerRuntime) RunPodSandbox(ctx context.Context, config *runtimeapi.PodSandboxConfig, handler string) (string, error) {
	time.Sleep(callTime)
	return r.FakeRuntimeService.RunPodSandbox(ctx, config, handler)
}

func (r *containerRuntime) StopPodSandbox(ctx context.Context, id string) error {
	time.Sleep(callTime)
	return r.FakeRuntimeService.StopPodSandbox(ctx, id)
}

func (r *containerRuntime) CreateContainer(ctx context.Context, sandboxID string, config *runtimeapi.ContainerConfig, sandbox *runtimeapi.PodSandboxConfig) (string, error) {
	time.Sleep(callTime)
	id, err := r.FakeRuntimeService.CreateContainer(ctx, sandboxID, config, sandbox)
	if err != nil {
		return "", err
	}
	// The kubelet counts restarts by the log files, once their containers are removed.
	log := filepath.Join(sandbox.LogDirectory, config.LogPath)
	r.edit(id, func(c *apitest.FakeContainer) {
		c.LogPath, c.Image = log, &runtimeapi.ImageSpec{Image: config.Image.UserSpecifiedImage}
		c.Resources = &runtimeapi.ContainerResources{Linux: config.GetLinux().GetResources()}
	})
	return id, errors.Join(os.MkdirAll(filepath.Dir(log), 0o700), os.WriteFile(log, nil, 0o600))
}

func (r *containerRuntime) UpdateContainerResources(_ context.Context, id string, resources *runtimeapi.ContainerResources) error {
	time.Sleep(callTime)
	r.edit(id, func(c *apitest.FakeContainer) { c.Resources = resources })
	return nil
}

func (r *containerRuntime) UpdatePodSandboxResources(ctx context.Context, request *runtimeapi.UpdatePodSandboxResourcesRequest) (*runtimeapi.UpdatePodSandboxResourcesResponse, error) {
	time.Sleep(callTime)
	return r.FakeRuntimeService.UpdatePodSandboxResources(ctx, request)
}

func (r *containerRuntime) edit(id string, change func(*apitest.FakeContainer)) {
	r.Lock()
	defer r.Unlock()
	if c := r.Containers[id]; c != nil {
		change(c)
	}
}

func running(c *apitest.FakeContainer) bool {
	return c.State == runtimeapi.ContainerState_CONTAINER_RUNNING
}

func end(c *apitest.FakeContainer, how exit) {
	if running(c) {
		c.State, c.FinishedAt = runtimeapi.ContainerState_CONTAINER_EXITED, time.Now().UnixNano()
		c.ExitCode, c.Reason, c.Message = how.code, how.reason, how.message
	}
}

func (r *containerRuntime) StopContainer(_ context.Context, id string, timeout int64) error {
	var takes time.Duration
	how := exit{code: 143, reason: "Error"}
	r.edit(id, func(c *apitest.FakeContainer) {
		if running(c) {
			takes = max(r.machine.programOf(c).duration("shutdown-time", 0), callTime)
		}
	})
	if limit := time.Duration(timeout) * time.Second; takes > limit {
		takes, how.code = limit, 137
	}
	time.Sleep(takes)
	r.edit(id, func(c *apitest.FakeContainer) { end(c, how) })
	return nil
}

// ExecSync fails the command "ready" of a container that is not.
func (r *containerRuntime) ExecSync(_ context.Context, id string, command []string, _ time.Duration) (stdout, stderr []byte, err error) {
	time.Sleep(callTime)
	r.edit(id, func(c *apitest.FakeContainer) {
		if slices.Equal(command, []string{"ready"}) && r.machine.programOf(c).unready() {
			stdout, err = []byte("simulated failure"), utilexec.CodeExitError{Err: errors.New("exit status 1"), Code: 1}
		}
	})
	return stdout, nil, err
}

// tick ends the containers whose time has come.
func (r *containerRuntime) tick() {
	r.Lock()
	defer r.Unlock()
	r.Called = nil
	for _, c := range r.Containers {
		if !running(c) {
			continue
		}
		// The kubelet looks once a second, and would miss a short run by chance.
		program, age := r.machine.programOf(c), time.Since(time.Unix(0, c.StartedAt))
		if how, ends := program.exitAt(age, c.Resources.GetLinux().GetMemoryLimitInBytes()); ends && (program.shown(c.Id) || age > unseenRun) {
			end(c, how)
		}
	}
}

// recover shows what a reboot has left.
func (r *containerRuntime) recover(saved disk) {
	r.Containers, r.Sandboxes = saved.Containers, saved.Sandboxes
	for _, c := range r.Containers {
		end(c, exit{code: 255, reason: "Unknown"})
	}
	for _, sandbox := range r.Sandboxes {
		sandbox.State = runtimeapi.PodSandboxState_SANDBOX_NOTREADY
	}
}

func (r *containerRuntime) ListContainerStats(context.Context, *runtimeapi.ContainerStatsFilter) (stats []*runtimeapi.ContainerStats, _ error) {
	r.Lock()
	defer r.Unlock()
	for _, c := range r.Containers {
		if running(c) {
			used := &runtimeapi.UInt64Value{Value: uint64(r.machine.programOf(c).memory())}
			stats = append(stats, &runtimeapi.ContainerStats{
				Attributes: &runtimeapi.ContainerAttributes{Id: c.Id, Metadata: c.Metadata, Labels: c.Labels},
				Memory:     &runtimeapi.MemoryUsage{Timestamp: time.Now().UnixNano(), WorkingSetBytes: used, UsageBytes: used},
			})
		}
	}
	return stats, nil
}
