//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
)

// longRunningJob prints the ids of a shell and of its job, which has a process group of its own where there is a terminal.
const longRunningJob = `[ -t 0 ] && set -m; sleep 600 & echo $$ $!; wait`

func TestStreams(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--enable-crds=Logs,Attach,Exec,PortForward", "--simulate-logs=false")
	simulation{T: t, client: c.client}.addNode("node", corev1.Node{})
	newPod := func(t *testing.T, name string, webSocket bool) podStreams {
		s := podStreams{simulation{T: t, client: c.client}, c.sandbox, name, webSocket}
		s.addPod(name, "node", nil)
		s.awaitPod(name, "be ready", podReady)
		return s
	}
	for protocol, webSocket := range map[string]bool{"websocket": true, "spdy": false} {
		for name, test := range map[string]func(podStreams){
			"exec": testExec, "terminal": testTerminal, "leave": testDisconnect, "files": testLogFile, "forward": testPortForward,
		} {
			t.Run(protocol+"-"+name, func(t *testing.T) { test(newPod(t, protocol+"-"+name, webSocket)) })
		}
	}

	t.Run("plain-websocket", func(t *testing.T) { testPlainWebSocket(newPod(t, "plain", true)) })
	t.Run("credentials", func(t *testing.T) { testKubeletCredentials(simulation{T: t, client: c.client}, c.sandbox) })

	s := newPod(t, "last", true)
	s.applyForPod("Exec", "{execs: [{local: {}}]}")
	stubborn := func() string {
		return s.line(background(t, func(out io.Writer) error {
			return s.exec(t.Context(), `trap "" TERM HUP; sleep 600 & echo $$ $!; wait`, remotecommand.StreamOptions{Stdout: out})
		}))
	}
	pids := stubborn()
	c.kwokctl("stop", "cluster")
	if runs(pids) {
		t.Error("a program has outlived its cluster's stop")
	}
	c.kwokctl("start", "cluster")
	s.client = c.connect()
	daemon, err := c.pid("kwok-controller")
	s.check(err)
	s.endsWith(s.startJob(t.Context(), true), func() { s.check(syscall.Kill(daemon, syscall.SIGKILL)) })
}

func (s podStreams) startJob(ctx context.Context, tty bool) (pids string) {
	s.Helper()
	return s.line(background(s.T, func(out io.Writer) error {
		return s.exec(ctx, longRunningJob, remotecommand.StreamOptions{Stdout: out, Tty: tty})
	}))
}

func (s podStreams) exitCode(err error) int {
	s.Helper()
	var exit utilexec.CodeExitError
	if !errors.As(err, &exit) {
		s.check(err)
	}
	return exit.Code
}

func testExec(s podStreams) {
	s.applyForPod("Exec", "{execs: [{local: {}}]}")
	checkExec(s)
	var stdout bytes.Buffer
	s.check(s.exec(s.Context(), "sleep 600 & echo $!", remotecommand.StreamOptions{Stdout: &stdout}))
	s.equal("a job outlives its command", runs(stdout.String()), false)
}

func checkExec(s podStreams) {
	input := bytes.Repeat([]byte("\x00\xff\r\n\x04 bytes"), 300_000)
	var stdout, stderr bytes.Buffer
	err := s.exec(s.Context(), "cat; echo done >&2; exit 42", remotecommand.StreamOptions{Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr})
	s.equal("exit code", s.exitCode(err), 42)
	s.equal("stderr", stderr.String(), "done\n")
	s.equal("stdout is stdin", bytes.Equal(stdout.Bytes(), input), true)

	s.equal("exit code after a signal", s.exitCode(s.exec(s.Context(), "kill -9 $$", remotecommand.StreamOptions{Stdout: io.Discard})), 137)
}

func testTerminal(s podStreams) {
	s.applyForPod("Exec", "{execs: [{local: {}}]}")
	checkTerminal(s)
}

func checkTerminal(s podStreams) {
	sizes := make(sizeQueue, 1)
	defer close(sizes)
	sizes <- &remotecommand.TerminalSize{Width: 100, Height: 30}
	keys, keyboard := io.Pipe()
	screen := background(s.T, func(out io.Writer) error {
		const script = `stty -echo; stty size; until [ "$(stty size)" = "10 20" ]; do sleep 0.1; done; echo resized; cat </dev/tty >&2; exit 3`
		return s.exec(s.Context(), script, remotecommand.StreamOptions{Stdin: keys, Stdout: out, Tty: true, TerminalSizeQueue: sizes})
	})
	s.equal("first size", s.line(screen), "30 100")
	sizes <- &remotecommand.TerminalSize{Width: 20, Height: 10}
	s.equal("line", s.line(screen), "resized")
	_, err := io.WriteString(keyboard, "a line\nand a half")
	s.check(errors.Join(err, keyboard.Close()))
	rest, err := io.ReadAll(screen)
	s.equal("output", string(rest), "a line\r\nand a half")
	s.equal("exit code", s.exitCode(err), 3)
}

func testDisconnect(s podStreams) {
	s.applyForPod("Exec", "{execs: [{local: {}}]}")
	for _, tty := range []bool{false, true} {
		ctx, leave := context.WithCancel(s.Context())
		s.endsWith(s.startJob(ctx, tty), leave)
	}
	// Input that the program does not take hides the connection's end.
	ctx, leave := context.WithCancel(s.Context())
	s.endsWith(s.line(background(s.T, func(out io.Writer) error {
		return s.exec(ctx, "head -c 1 >/dev/null; "+longRunningJob, remotecommand.StreamOptions{Stdin: bytes.NewReader(make([]byte, 256<<10)), Stdout: out})
	})), leave)
	s.endsWith(s.startJob(s.Context(), false), func() { s.check(s.pods().Delete(s.Context(), s.pod, *metav1.NewDeleteOptions(0))) })
}

func testLogFile(s podStreams) {
	path := filepath.Join(s.TempDir(), "app.log")
	file, err := os.Create(path)
	s.check(err)
	defer func() { _ = file.Close() }()
	write := func(text string) {
		_, err := fmt.Fprintln(file, "2030-01-01T00:00:00Z", text)
		s.check(err)
	}
	write("stdout F old")
	if _, err := s.run("kubectl", "logs", s.pod); err == nil || !strings.Contains(err.Error(), "--simulate-logs=false") {
		s.Fatalf("without a Logs object, got the error %v", err)
	}
	s.applyForPod("Logs", fmt.Sprintf("{logs: [{logsFile: %q}]}", path))
	s.applyForPod("Attach", fmt.Sprintf("{attaches: [{logsFile: %q}]}", path))

	followed, follower := s.kubectl("logs", "--follow", s.pod)
	s.equal("first line", s.line(followed), "old")
	write("stderr F new")
	s.equal("second line", s.line(followed), "new")

	attached := make(chan string, 1)
	output := background(s.T, func(out io.Writer) error {
		return s.stream(s.Context(), s.url("attach", &corev1.PodAttachOptions{Stdout: true, Stderr: true}), remotecommand.StreamOptions{Stdout: io.Discard, Stderr: out})
	})
	go func() {
		line, err := output.ReadString('\n')
		attached <- fmt.Sprint(line, err)
	}()
	// Nothing tells a client when it is attached.
	s.await("an attached line", func() bool {
		write("stdout F for the other stream")
		write("stderr F later")
		return len(attached) > 0
	})
	s.equal("attached line", <-attached, "later\n<nil>")

	s.check(s.pods().Delete(s.Context(), s.pod, *metav1.NewDeleteOptions(0)))
	for _, rest := range []io.Reader{output, followed} {
		_, err = io.ReadAll(rest)
		s.check(err)
	}
	s.check(follower.Wait())
}

func testPortForward(s podStreams) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	defer func() { _ = server.Close() }()
	go func() {
		if connection, err := server.Accept(); err == nil {
			request, _ := io.ReadAll(connection)
			_, _ = connection.Write(bytes.ToUpper(request))
			_ = connection.Close()
		}
	}()
	s.applyForPod("PortForward", fmt.Sprintf(`{forwards: [
  {ports: [1], target: {address: 127.0.0.1, port: %d}}, {ports: [2], command: [tr, a-z, A-Z]},
  {ports: [3], command: [sh, -c, %q]}, {ports: [4], command: [sh, -c, "echo broken >&2; exit 5"]},
  {ports: [6], target: {address: 0.0.0.0, port: %[1]d}}]}`,
		server.Addr().(*net.TCPAddr).Port, longRunningJob))

	for _, port := range []int{1, 2} {
		dial, _, _ := s.portForward(port)
		connection := dial()
		_, err := io.WriteString(connection, "ping")
		s.check(errors.Join(err, connection.CloseWrite()))
		reply, err := io.ReadAll(connection)
		s.check(err)
		s.equal("reply", string(reply), "PING")
	}

	dial, _, kubectl := s.portForward(3)
	first, second := dial(), dial()
	firstPIDs, secondPIDs := s.line(bufio.NewReader(first)), s.line(bufio.NewReader(second))
	s.endsWith(firstPIDs, func() { s.check(first.Close()) })
	s.endsWith(secondPIDs, func() { s.check(kubectl.Process.Kill()) })

	// Port 6 names our own server, but by an address that an object from the API may not use.
	for port, want := range map[int]string{4: "exited with code 5 and the message", 5: "has no entry for port 5", 6: "only loopback is allowed"} {
		dial, output, _ := s.portForward(port)
		dial()
		if text, _ := io.ReadAll(output); !strings.Contains(string(text), want) {
			s.Errorf("port %d: want %q in:\n%s", port, want, text)
		}
	}
}

// testPlainWebSocket uses the protocol as Python's client does, whose requests the API server passes on untranslated.
func testPlainWebSocket(s podStreams) {
	s.applyForPod("Exec", "{execs: [{local: {}}]}")
	shell := s.dialWebSocket(s.url("exec", &corev1.PodExecOptions{Command: []string{"sh", "-c", `read -r word; echo "$word$word"; exit 9`}, Stdin: true, Stdout: true}))
	s.check(shell.WriteMessage(binaryMessage, []byte("\x00ab\n")))
	channels := readChannels(shell)
	s.equal("stdout", channels[1], "abab\n")
	s.equal("the status has the exit code", strings.Contains(channels[3], `"reason":"ExitCode","message":"9"`), true)

	job := s.dialWebSocket(s.url("exec", &corev1.PodExecOptions{Command: []string{"sh", "-c", longRunningJob}, Stdout: true}))
	var message []byte
	for len(message) < 2 {
		var err error
		_, message, err = job.ReadMessage()
		s.check(err)
	}
	s.endsWith(string(message[1:]), func() { s.check(job.WriteMessage(closeMessage, nil)) })

	s.applyForPod("PortForward", "{forwards: [{command: [head, -n, '1']}]}")
	port := s.dialWebSocket(s.url("portforward", &corev1.PodPortForwardOptions{Ports: []int32{80}}))
	s.check(port.WriteMessage(binaryMessage, []byte("\x00ping\n")))
	s.equal("the port's number and the reply", readChannels(port)[0], "\x50\x00ping\n")
}
