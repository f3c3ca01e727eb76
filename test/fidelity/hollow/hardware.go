//go:build linux

package main

import (
	"context"
	"time"

	cadvisorapi "github.com/google/cadvisor/lib/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	cadvisortest "k8s.io/kubernetes/pkg/kubelet/cadvisor/testing"
)

const diskSize = 1 << 40

// hardware is what cAdvisor measures.
type hardware struct {
	*cadvisortest.Fake
	machine *machine
}

func (h hardware) MachineInfo(klog.Logger) (*cadvisorapi.MachineInfo, error) {
	m := h.machine
	return &cadvisorapi.MachineInfo{NumCores: m.cores, MemoryCapacity: uint64(m.memory.Value()), MachineID: m.name, SystemUUID: m.name, BootID: m.bootID}, nil
}

func (hardware) VersionInfo() (*cadvisorapi.VersionInfo, error) {
	return &cadvisorapi.VersionInfo{KernelVersion: "6.12.0-simulated", ContainerOsVersion: "Simulated by kwokctl"}, nil
}

// ContainerInfoV2 knows only the root cgroup, which uses what the containers do.
func (h hardware) ContainerInfoV2(name string, _ cadvisorapi.RequestOptions) (map[string]cadvisorapi.ContainerInfo, error) {
	capacity, used := uint64(h.machine.memory.Value()), uint64(0)
	stats, err := h.machine.runtime.ListContainerStats(context.Background(), nil)
	for _, container := range stats {
		used += container.Memory.WorkingSetBytes.Value
	}
	if used > capacity || h.machine.short("memory-pressure", corev1.NodeMemoryPressure) {
		used = capacity
	}
	info := cadvisorapi.ContainerInfo{Stats: []*cadvisorapi.ContainerStats{{Timestamp: time.Now(), Memory: &cadvisorapi.MemoryStats{Usage: used, WorkingSet: used}}}}
	info.Spec.HasMemory, info.Spec.Memory.Limit = true, capacity
	if name != "/" {
		return nil, err
	}
	return map[string]cadvisorapi.ContainerInfo{name: info}, err
}

func (h hardware) RootFsInfo() (cadvisorapi.FsInfo, error) {
	info := cadvisorapi.FsInfo{Timestamp: time.Now(), Device: "disk", Capacity: diskSize, Available: diskSize}
	if h.machine.short("disk-pressure", corev1.NodeDiskPressure) {
		info.Available, info.Usage = 0, diskSize
	}
	return info, nil
}

func (h hardware) GetDirFsInfo(string) (cadvisorapi.FsInfo, error) { return h.RootFsInfo() }
