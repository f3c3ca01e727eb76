//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	apitest "k8s.io/cri-api/pkg/apis/testing"
	"k8s.io/cri-client/pkg/fake"
)

const (
	annotationPrefix = "kwokctl.dev/"
	// maxPIDFile is where the kubelet reads how many processes there may be.
	maxPIDFile = "/proc/sys/kernel/threads-max"
)

// machine is all that is below the kubelet.
type machine struct {
	options
	client  kubernetes.Interface
	nodes   corelisters.NodeLister
	running corelisters.PodLister
	runtime *containerRuntime
	images  *imageService
	bootID  string
	// networkUp is when the pod network is back after a reboot.
	networkUp time.Time
}

// disk is what outlasts a reboot.
type disk struct {
	Containers map[string]*apitest.FakeContainer
	Sandboxes  map[string]*apitest.FakePodSandbox
	Images     []string
	Downtime   time.Duration
}

func (m *machine) file(name string) string { return filepath.Join(m.root, name) }

// boot needs a mount namespace of its own.
func boot(ctx context.Context, o options, client kubernetes.Interface) (*machine, error) {
	only := func(field string) informers.SharedInformerFactory {
		return informers.NewSharedInformerFactoryWithOptions(client, 0,
			informers.WithTweakListOptions(func(list *metav1.ListOptions) { list.FieldSelector = field + "=" + o.name }))
	}
	nodes, pods := only("metadata.name"), only("spec.nodeName")
	m := &machine{options: o, client: client, nodes: nodes.Core().V1().Nodes().Lister(), running: pods.Core().V1().Pods().Lister(), bootID: uuid.NewString()}
	for _, factory := range []informers.SharedInformerFactory{nodes, pods} {
		factory.Start(ctx.Done())
		factory.WaitForCacheSync(ctx.Done())
	}
	services := fake.NewFakeRemoteRuntime()
	m.runtime, m.images = &containerRuntime{services.RuntimeService, m}, &imageService{services.ImageService, m}
	m.images.SetFakeImageSize(100 << 20)

	text, err := os.ReadFile(m.file("disk.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return m, errors.Join(os.MkdirAll(m.file("logs"), 0o700), m.limitProcesses(false), syscall.Mount(m.file("max-pid"), maxPIDFile, "", syscall.MS_BIND, ""))
	}
	var saved disk
	if err = errors.Join(err, json.Unmarshal(text, &saved)); err != nil {
		return nil, err
	}
	m.runtime.recover(saved)
	m.images.SetFakeImages(saved.Images)
	m.networkUp = time.Now().Add(saved.Downtime)
	return m, nil
}

// run returns only on an error. A reboot replaces the process.
func (m *machine) run(ctx context.Context) error {
	for range time.Tick(50 * time.Millisecond) {
		m.runtime.tick()
		if err := errors.Join(m.limitProcesses(m.short("pid-pressure", corev1.NodePIDPressure)), m.reportNetwork(ctx), m.rebootIfAsked(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// fault returns the value of one of the node's faults, or "".
func (m *machine) fault(kind string) string {
	node, err := m.nodes.Get(m.name)
	if err != nil {
		return ""
	}
	return node.Annotations[annotationPrefix+"fault."+kind]
}

func (m *machine) has(kind corev1.NodeConditionType) bool {
	node, err := m.nodes.Get(m.name)
	return err == nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

// short is true until the kubelet has noticed a pressure fault. A fault evicts no pod,
// and neither does a kubelet in its transition period, for which the condition stays.
func (m *machine) short(fault string, condition corev1.NodeConditionType) bool {
	return m.fault(fault) != "" && !m.has(condition)
}

func (m *machine) limitProcesses(short bool) error {
	limit := "1000000\n"
	if short {
		limit = "0000001\n"
	}
	// The file is mounted, so it is written in place, and never seen empty.
	file, err := os.OpenFile(m.file("max-pid"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(limit)
	return errors.Join(err, file.Close())
}

// networkFault names the fault that keeps the pod network down, or is empty.
func (m *machine) networkFault() string {
	switch {
	case m.fault("not-ready") != "":
		return "not-ready"
	case time.Now().Before(m.networkUp):
		return "reboot"
	}
	return ""
}

// reportNetwork does what a network plugin does. The kubelet does not own that condition.
func (m *machine) reportNetwork(ctx context.Context) error {
	if m.fault("network-unavailable") == "" || m.has(corev1.NodeNetworkUnavailable) {
		return nil
	}
	_, err := m.client.CoreV1().Nodes().PatchStatus(ctx, m.name, fmt.Appendf(nil, `{"status": {"conditions": [{"type": "NetworkUnavailable", "status": "True",
		"reason": "SimulatedNetworkFault", "message": "simulated fault: network-unavailable", "lastHeartbeatTime": %[1]q, "lastTransitionTime": %[1]q}]}}`, time.Now().Format(time.RFC3339)))
	return err
}

func (m *machine) rebootIfAsked(ctx context.Context) error {
	if m.fault("reboot") == "" {
		return nil
	}
	downtime, err := time.ParseDuration(m.fault("reboot"))
	if err != nil {
		return err
	}
	done := []byte(`{"metadata": {"annotations": {"` + annotationPrefix + `fault.reboot": null}}}`)
	if _, err := m.client.CoreV1().Nodes().Patch(ctx, m.name, types.MergePatchType, done, metav1.PatchOptions{}); err != nil {
		return err
	}
	images := m.images.names()
	m.runtime.Lock()
	text, err := json.Marshal(disk{m.runtime.Containers, m.runtime.Sandboxes, images, downtime})
	if err = errors.Join(err, os.WriteFile(m.file("disk.json"), text, 0o600)); err != nil {
		return err
	}
	return syscall.Exec("/proc/self/exe", os.Args, os.Environ())
}
