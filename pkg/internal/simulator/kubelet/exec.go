package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/hostexec"
)

func (o Options) serveExec(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod) (int, error) {
	container := r.PathValue("container")
	wanted, err := remotecommand.NewOptions(r)
	if err != nil {
		return http.StatusBadRequest, err
	}
	found, err := execKinds().find(r.Context(), cluster, pod, container)
	if err != nil {
		return http.StatusBadRequest, execKinds().explain("exec", err)
	}
	local := found.entry.Local
	if local == nil {
		return http.StatusBadRequest, fmt.Errorf("the entry of %s for container %s lacks the field local, so it runs nothing; add it, even empty", found.object, container)
	}
	command := hostexec.Command{Dir: local.WorkDir}
	for _, variable := range local.Envs {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	if ids := local.SecurityContext; ids != nil {
		command.User, command.Group = ids.RunAsUser, ids.RunAsGroup
	}
	s := newStream(r, cluster, pod)
	defer s.end(nil)
	remotecommand.ServeExec(s.upgradable(w), r, executor{s, o.Programs, command, wanted.Stdin}, pod.Name, string(pod.UID), container,
		r.URL.Query()[corev1.ExecCommandParam], wanted, idleTimeout, setUpTimeout, remotecommand.SupportedStreamingProtocols)
	return http.StatusOK, nil
}

// executor is the remotecommand.Executor of one request.
type executor struct {
	stream   *stream
	programs *hostexec.Runner
	command  hostexec.Command
	// hasInput is needed as a WebSocket has every stream, wanted or not.
	hasInput bool
}

func (e executor) ExecInContainer(_ context.Context, _, _, _ string, args []string, in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration) error {
	command := e.command
	command.Args, command.Stdout, command.Stderr, command.Terminal = args, out, errOut, tty
	if e.hasInput {
		command.Stdin = &probedInput{stream: e.stream, input: in, client: cmp.Or(out, errOut)}
	}
	if tty && resize != nil {
		command.NextSize = func() (uint16, uint16, bool) {
			size, more := <-resize
			return size.Width, size.Height, more
		}
	} else {
		go discardSizes(resize)
	}
	code, err := e.programs.Run(e.stream.ctx, command)
	if err == nil && code != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("%s exited with %d", args[0], code), Code: code}
	}
	return err
}

// discardSizes drains resize events. An unread one would block the whole connection.
func discardSizes(resize <-chan remotecommand.TerminalSize) {
	for more := resize != nil; more; {
		_, more = <-resize
	}
}
