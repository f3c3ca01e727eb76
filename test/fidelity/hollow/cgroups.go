//go:build linux

package main

import (
	"cmp"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/kubelet/cm"
)

// containerManager has pod cgroups that keep what is written to them. With kubemark's, every resize fails.
type containerManager struct {
	cm.ContainerManager
	pods *podCgroups
}

type podCgroups struct {
	cm.PodContainerManager
	mu    sync.Mutex
	byPod map[types.UID]cm.ResourceConfig
}

func newCgroups() cm.ContainerManager {
	stub := cm.NewStubContainerManager()
	return containerManager{stub, &podCgroups{PodContainerManager: stub.NewPodContainerManager(), byPod: map[types.UID]cm.ResourceConfig{}}}
}

func (m containerManager) NewPodContainerManager() cm.PodContainerManager { return m.pods }

func (containerManager) GetCapacity(klog.Logger, bool) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceEphemeralStorage: *resource.NewQuantity(diskSize, resource.BinarySI)}
}

func (p *podCgroups) Exists(pod *corev1.Pod) bool {
	_, err := p.GetPodCgroupConfig(pod, "")
	return err == nil
}

func (p *podCgroups) EnsureExists(logger klog.Logger, pod *corev1.Pod) error {
	return p.SetPodCgroupConfig(logger, pod, cm.ResourceConfigForPod(pod, true, cm.QuotaPeriod, false, ""))
}

func (p *podCgroups) GetPodCgroupConfig(pod *corev1.Pod, _ corev1.ResourceName) (*cm.ResourceConfig, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	config, exists := p.byPod[pod.UID]
	if !exists {
		return nil, errors.New("the pod has no cgroup")
	}
	return &config, nil
}

func (p *podCgroups) SetPodCgroupConfig(_ klog.Logger, pod *corev1.Pod, config *cm.ResourceConfig) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	was, unlimited := p.byPod[pod.UID], new(int64(-1))
	p.byPod[pod.UID] = cm.ResourceConfig{
		Memory: cmp.Or(config.Memory, was.Memory, unlimited), CPUQuota: cmp.Or(config.CPUQuota, was.CPUQuota, unlimited),
		CPUShares: cmp.Or(config.CPUShares, was.CPUShares), CPUPeriod: new(uint64(cm.QuotaPeriod)),
	}
	return nil
}
