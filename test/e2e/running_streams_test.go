//go:build e2e

package e2e

import (
	"context"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/remotecommand"
)

// TestStreamsOfRunningPods covers what a script cannot: terminals, disconnects and each protocol.
func TestStreamsOfRunningPods(t *testing.T) {
	t.Parallel()
	root := busyboxRoot(t)
	if mustChangeUser() {
		rerunAsOrdinaryUser(t)
		return
	}
	c := newCluster(t, "--run-image=example.test/app="+root)
	simulation{T: t, client: c.client}.addNode("node", corev1.Node{})
	for protocol, webSocket := range map[string]bool{"websocket": true, "spdy": false} {
		t.Run(protocol, func(t *testing.T) {
			s := podStreams{simulation{T: t, client: c.client}, c.sandbox, protocol, webSocket}
			s.addPod(s.pod, "node", func(pod *corev1.Pod) {
				pod.Spec.RestartPolicy = corev1.RestartPolicyNever
				app := &pod.Spec.Containers[0]
				app.Stdin, app.TTY = true, true
				app.Command = []string{"sh", "-c", `read name; until [ "$(stty size 2>/dev/null)" = "10 20" ]; do sleep 0.1; done; echo hello $name`}
			})
			s.awaitPod(s.pod, "be ready", podReady)
			checkExec(s)
			checkTerminal(s)
			checkDisconnectInSandbox(s)
			checkAttachedTerminal(s)
		})
	}
}

func checkDisconnectInSandbox(s podStreams) {
	sleeps := func() bool {
		var processes strings.Builder
		s.check(s.exec(s.Context(), "ps", remotecommand.StreamOptions{Stdout: &processes}))
		return strings.Contains(processes.String(), "sleep 600")
	}
	for _, tty := range []bool{false, true} {
		ctx, leave := context.WithCancel(s.Context())
		s.line(background(s.T, func(out io.Writer) error {
			return s.exec(ctx, "sleep 600 & echo started; wait", remotecommand.StreamOptions{Stdout: out, Tty: tty})
		}))
		s.equal("the job runs", sleeps(), true)
		leave()
		s.await("the end of the job", func() bool { return !sleeps() })
	}
}

func checkAttachedTerminal(s podStreams) {
	sizes := make(sizeQueue, 1)
	defer close(sizes)
	sizes <- &remotecommand.TerminalSize{Width: 20, Height: 10}
	keys, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	go func() { _, _ = io.WriteString(keyboard, "you\n") }()
	var screen strings.Builder
	s.check(s.stream(s.Context(), s.url("attach", &corev1.PodAttachOptions{Stdin: true, Stdout: true, TTY: true}),
		remotecommand.StreamOptions{Stdin: keys, Stdout: &screen, Tty: true, TerminalSizeQueue: sizes}))
	s.equal("screen", screen.String(), "you\r\nhello you\r\n")
	log, err := s.run("kubectl", "logs", s.pod)
	s.check(err)
	s.equal("log", strings.TrimSpace(log), "you\nhello you")
}
