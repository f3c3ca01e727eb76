package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/tunnel"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// errCrashed means that the daemon in the container has exited, and has recorded the reason itself.
var errCrashed = errors.New("the container has crashed")

// killedStatus is what an engine exits with after its container got SIGKILL.
const killedStatus = 128 + int(syscall.SIGKILL)

// runHostDaemon runs the container, and stays on the host. The daemon inside can neither reserve the host's ports,
// edit the user's kubeconfig nor remove itself, and the host may not see its locks.
func runHostDaemon(ctx context.Context, options Options, stored *v1alpha1.KwokctlConfiguration, chosen container.Ports) error {
	dir := options.Dir
	ctr, err := container.Open(dir)
	if err != nil {
		return err
	}
	planned, err := planWithObjects(stored, dir, chosen.Ports)
	if err != nil {
		return err
	}
	spec, err := container.DaemonSpec(dir, stored, planned, chosen, options.Handover)
	if err != nil {
		return err
	}
	credentials, err := pki.Dir(dir.PKI()).MutualTLS(pki.Internal, pki.InternalCA)
	if err != nil {
		return err
	}
	for target, address := range container.Tunnelled(stored.Options, planned, chosen) {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%w: free it, or create the cluster with another %s", err, settingOf(stored.Options, target))
		}
		defer func() { _ = listener.Close() }()
		go tunnel.Forward(ctx, listener, ports.Address(container.TunnelHost, chosen.Tunnel), credentials, target)
	}

	exit, err := ctr.Run(ctx, spec, options.Log)
	cause := context.Cause(ctx)
	if _, abandoned := errors.AsType[*abandonedError](cause); abandoned || errors.Is(cause, errDirRemoved) {
		err = errors.Join(err, ctr.RemoveImage(context.WithoutCancel(ctx)))
	}
	switch {
	case cause != nil && !errors.Is(cause, errStopped):
		return errors.Join(cause, err)
	case err != nil || exit == nil:
		return err
	}
	return explainExit(dir, ctr.Engine, exit, options.Log)
}

// settingOf names the setting that chose a listener's address. ChoosePorts has checked those that other flags give.
func settingOf(options v1alpha1.KwokctlOptions, address string) string {
	if plan.InsecureURL(options) == "http://"+address {
		return "--kube-apiserver-insecure-port"
	}
	return "port in that component's ports or arguments"
}

func explainExit(dir workdir.Dir, engine container.Engine, exit error, log io.Writer) error {
	if _, err := os.Stat(dir.Failure()); err == nil {
		return errCrashed
	}
	if _, err := os.Stat(dir.DaemonInfo()); err != nil {
		return fmt.Errorf("%s could not run container %s (%w):\n%s", engine, container.Name(dir), exit, process.Tail(dir.Log(workdir.DaemonLog), 10))
	}
	// Otherwise the exit reason is in the newest log, so write nothing to ours.
	if status, ok := errors.AsType[*exec.ExitError](exit); ok && status.ExitCode() == killedStatus {
		_, _ = fmt.Fprintf(log, "container %s was killed, perhaps for lack of memory\n", container.Name(dir))
	}
	return errCrashed
}
