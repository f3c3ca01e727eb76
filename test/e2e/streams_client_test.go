//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/websocket"
)

// podStreams is a client of one pod's streams, over one protocol.
type podStreams struct {
	simulation
	sandbox
	pod       string
	webSocket bool
}

// applyForPod applies an object of one of kwok's kinds that has the pod's name.
func (s podStreams) applyForPod(kind, spec string) {
	s.Helper()
	command := s.command(s.Context(), "kubectl", "apply", "-f", "-")
	command.Stdin = strings.NewReader(fmt.Sprintf("apiVersion: kwok.x-k8s.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: %s", kind, s.pod, spec))
	if output, err := command.CombinedOutput(); err != nil {
		s.Fatalf("%v: %s", err, output)
	}
}

func (s podStreams) url(subresource string, options runtime.Object) *url.URL {
	return s.client.CoreV1().RESTClient().Post().Namespace(metav1.NamespaceDefault).Resource("pods").Name(s.pod).
		SubResource(subresource).VersionedParams(options, scheme.ParameterCodec).URL()
}

func (s podStreams) stream(ctx context.Context, address *url.URL, streams remotecommand.StreamOptions) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig())
	if err != nil {
		return err
	}
	executor, err := s.executor(config, address)
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, streams)
}

// executor has no fallback from one protocol to the other, which kubectl has.
func (s podStreams) executor(config *rest.Config, address *url.URL) (remotecommand.Executor, error) {
	if s.webSocket {
		return remotecommand.NewWebSocketExecutor(config, http.MethodGet, address.String())
	}
	return remotecommand.NewSPDYExecutor(config, http.MethodPost, address)
}

func (s podStreams) exec(ctx context.Context, script string, streams remotecommand.StreamOptions) error {
	return s.stream(ctx, s.url("exec", &corev1.PodExecOptions{
		Command: []string{"sh", "-c", script}, Stdin: streams.Stdin != nil, Stdout: streams.Stdout != nil, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}), streams)
}

// background gives the output of a stream as it comes. Reading fails at its end, with its error.
func background(t *testing.T, run func(out io.Writer) error) *bufio.Reader {
	reader, writer := io.Pipe()
	t.Cleanup(func() { _ = reader.Close() })
	go func() { writer.CloseWithError(run(writer)) }()
	return bufio.NewReader(reader)
}

func (s podStreams) line(from *bufio.Reader) string {
	s.Helper()
	line, err := from.ReadString('\n')
	s.check(err)
	return strings.TrimSpace(line)
}

// kubectl starts a long-running command, and returns all its output and its process.
func (s podStreams) kubectl(args ...string) (*bufio.Reader, *exec.Cmd) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), waitTimeout)
	command := s.command(ctx, append([]string{"kubectl"}, args...)...)
	command.Env = append(command.Env, "KUBECTL_PORT_FORWARD_WEBSOCKETS="+strconv.FormatBool(s.webSocket))
	output, err := command.StdoutPipe()
	s.check(err)
	command.Stderr = command.Stdout
	s.check(command.Start())
	s.Cleanup(func() {
		cancel()
		_ = command.Wait()
	})
	return bufio.NewReader(output), command
}

// portForward returns what connects to a port of the pod, with kubectl's output and process.
func (s podStreams) portForward(port int) (func() *net.TCPConn, *bufio.Reader, *exec.Cmd) {
	s.Helper()
	output, command := s.kubectl("port-forward", "--address=127.0.0.1", s.pod, ":"+strconv.Itoa(port))
	var address string
	if line := s.line(output); !strings.HasPrefix(line, "Forwarding from 127.0.0.1:") {
		s.Fatal(line)
	} else {
		address = strings.Fields(line)[2]
	}
	return func() *net.TCPConn {
		s.Helper()
		connection, err := net.Dial("tcp", address)
		s.check(err)
		s.Cleanup(func() { _ = connection.Close() })
		s.check(connection.SetDeadline(time.Now().Add(waitTimeout)))
		return connection.(*net.TCPConn)
	}, output, command
}

// runs reports whether any of the processes, given as "PID...", does.
func runs(pids string) bool {
	states, _ := exec.Command("ps", "-o", "stat=", "-p", strings.Join(strings.Fields(pids), ",")).Output()
	for _, state := range strings.Fields(string(states)) {
		if state[0] != 'Z' {
			return true
		}
	}
	return false
}

// endsWith checks that processes run until an event, and not long after.
func (s podStreams) endsWith(pids string, event func()) {
	s.Helper()
	if !runs(pids) {
		s.Fatalf("the processes %q do not run", pids)
	}
	event()
	s.await("the end of the processes "+pids, func() bool { return !runs(pids) })
}

type sizeQueue chan *remotecommand.TerminalSize

func (q sizeQueue) Next() *remotecommand.TerminalSize { return <-q }

// These are WebSocket's opcodes.
const binaryMessage, closeMessage = 2, 8

type messageConn interface {
	WriteMessage(kind int, data []byte) error
	ReadMessage() (kind int, data []byte, err error)
}

// dialWebSocket uses the protocol's version 4, in which a message's first byte is its channel.
func (s podStreams) dialWebSocket(address *url.URL) messageConn {
	s.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig())
	s.check(err)
	transport, holder, err := websocket.RoundTripperFor(config)
	s.check(err)
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, address.String(), nil)
	s.check(err)
	connection, err := websocket.Negotiate(transport, holder, request, "v4.channel.k8s.io")
	s.check(err)
	s.Cleanup(func() { _ = connection.Close() })
	s.check(connection.SetReadDeadline(time.Now().Add(waitTimeout)))
	return connection
}

// readChannels reads to the connection's end.
func readChannels(connection messageConn) map[byte]string {
	channels := map[byte]string{}
	for {
		_, message, err := connection.ReadMessage()
		if err != nil {
			return channels
		}
		if len(message) > 0 {
			channels[message[0]] += string(message[1:])
		}
	}
}
