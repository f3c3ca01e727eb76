package kubelet

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

func (o Options) serveExec(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod) (int, error) {
	container, args := r.PathValue("container"), r.URL.Query()[corev1.ExecCommandParam]
	wanted, err := remotecommand.NewOptions(r)
	if err != nil {
		return http.StatusBadRequest, err
	}
	var program process
	if o.isSandboxed(pod, container) {
		program, err = o.sandboxedExec(pod, container, args), requireRunning(pod, container)
	} else {
		program, err = o.hostExec(r.Context(), cluster, pod, container, args)
	}
	if err != nil {
		return http.StatusBadRequest, err
	}
	s := newStream(r, cluster, pod)
	defer s.end(nil)
	remotecommand.ServeExec(s.upgradable(w), r, session{s, program, wanted.Stdin}, pod.Name, string(pod.UID), container,
		args, wanted, idleTimeout, setUpTimeout, remotecommand.SupportedStreamingProtocols)
	return http.StatusOK, nil
}

// hostExec runs a program of this machine, as an Exec or ClusterExec says.
func (o Options) hostExec(ctx context.Context, cluster *Cluster, pod *corev1.Pod, container string, args []string) (process, error) {
	found, err := execKinds().find(ctx, cluster, pod, container)
	if err != nil {
		return nil, execKinds().explain("exec", err)
	}
	local := found.entry.Local
	if local == nil {
		return nil, fmt.Errorf("the entry of %s for container %s lacks the field local, so it runs nothing; add it, even empty", found.object, container)
	}
	command := hostexec.Command{Args: args, Dir: local.WorkDir}
	for _, variable := range local.Envs {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	if ids := local.SecurityContext; ids != nil {
		command.User, command.Group = ids.RunAsUser, ids.RunAsGroup
	}
	return func(ctx context.Context, streams podruntime.Streams) (int, error) {
		command.Stdin, command.Stdout, command.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
		command.Terminal, command.NextSize = streams.Terminal, streams.NextSize
		return o.Programs.Run(ctx, command)
	}, nil
}
