package runner

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/environment"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/podnet"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/volumes"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

const (
	reasonNoSandbox = "FailedCreatePodSandBox"
	reasonNoMount   = "FailedMount"
)

// podSandbox is what a pod's containers share.
type podSandbox struct {
	*sandbox.Pod
	router   *router
	volumes  *volumes.Set
	hostname string
	etcFiles []sandbox.Mount
	// life ends with the sandbox, and containers counts the workers of the runs in it.
	life       context.Context
	containers sync.WaitGroup
}

// retries are the pauses between attempts at something that a user may be about to fix.
func retries() wait.DelayFunc {
	return wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Steps: 20, Cap: 2 * time.Second}.DelayFunc()
}

// keepSandbox gives the pod its volumes and a sandbox until ctx ends.
func (p *pod) keepSandbox(ctx context.Context) {
	for pause := retries(); ; {
		if reason, err := p.holdSandbox(ctx); err != nil && ctx.Err() == nil {
			p.report(reason, err.Error())
		}
		if !interrupt.Sleep(ctx, pause()) {
			p.report("", "")
			return
		}
	}
}

func (p *pod) report(reason, message string) {
	p.mu.Lock()
	problem := podruntime.Problem{Reason: reason, Message: message}
	changed := p.problem != problem
	p.problem = problem
	p.mu.Unlock()
	if changed {
		p.runner.notify(p.name)
	}
}

// takeSlot waits until fewer than the most pods run, and is false if ctx ends first.
func (p *pod) takeSlot(ctx context.Context) bool {
	slots := p.runner.slots
	select {
	case slots <- struct{}{}:
		return true
	default:
	}
	p.report(reasonNoSandbox, fmt.Sprintf("%d pods run already, which is the limit; --max-running-pods raises it", cap(slots)))
	select {
	case slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// holdSandbox makes the sandbox and blocks until ctx or the supervisor ends. The reason goes with an error.
func (p *pod) holdSandbox(ctx context.Context) (reason string, err error) {
	if !p.takeSlot(ctx) {
		return "", nil
	}
	defer func() { <-p.runner.slots }()
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return reasonNoSandbox, err
	}
	life, end := context.WithCancel(ctx)
	defer end()
	made, object := &podSandbox{life: life}, p.current()
	if made.volumes, err = p.runner.volumes.SetUp(life, object, p.dir); err != nil {
		return reasonNoMount, err
	}
	defer made.volumes.Close()
	if err := p.open(life, made, object); err != nil {
		return reasonNoSandbox, fmt.Errorf("Failed to create pod sandbox: %w", err) //nolint:staticcheck // A kubelet's message.
	}
	made.router.network.Add(object)
	p.update(func() {
		disconnected := p.disconnected
		p.sandbox, p.problem, p.disconnected = made, podruntime.Problem{}, false
		p.setDisconnected(disconnected)
		made.volumes.Update(p.object)
		p.startContainers()
	})

	select {
	case <-made.router.supervisor.Done():
	case <-life.Done():
	}
	p.update(func() { p.sandbox = nil })
	end()
	made.router.network.Remove(p.uid)
	made.containers.Wait()
	if err := made.Close(); err != nil && p.runner.life.Err() == nil {
		p.runner.logger.Warn("remove a pod's sandbox", "pod", p.name, "err", err)
	}
	return "", nil
}

// open makes the pod's namespaces and its files in /etc.
func (p *pod) open(ctx context.Context, made *podSandbox, object *corev1.Pod) (err error) {
	domain := podnet.SettingsOf(p.runner.options.Plan).ClusterDomain
	if made.hostname, err = environment.Hostname(object, domain); err != nil {
		return err
	}
	if made.router, err = p.runner.router(); err != nil {
		return err
	}
	if err := made.router.network.WaitReady(ctx); err != nil {
		return err
	}
	if made.etcFiles, err = environment.EtcFiles(object, p.dir, made.router.network.Nameservers(), domain); err != nil {
		return err
	}
	spec := sandbox.PodSpec{Hostname: made.hostname, ShareProcesses: ptr.Deref(object.Spec.ShareProcessNamespace, false), Sysctls: map[string]string{}}
	for _, ip := range object.Status.PodIPs {
		address, err := netip.ParseAddr(ip.IP)
		if err != nil {
			return err
		}
		spec.Addresses = append(spec.Addresses, address)
	}
	if security := object.Spec.SecurityContext; security != nil {
		for _, sysctl := range security.Sysctls {
			spec.Sysctls[sysctl.Name] = sysctl.Value
		}
	}
	made.Pod, err = made.router.supervisor.NewPod(spec)
	return err
}
