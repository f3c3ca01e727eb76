package kubelet

import (
	"bytes"
	"context"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-client/pkg/logs"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
)

func serveAttach(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod) (int, error) {
	container := r.PathValue("container")
	wanted, err := remotecommand.NewOptions(r)
	if err != nil {
		return http.StatusBadRequest, err
	}
	found, err := attachKinds().find(r.Context(), cluster, pod, container)
	if err != nil {
		return http.StatusBadRequest, attachKinds().explain("attach", err)
	}
	file, err := findLogFile("logsFile of "+found.object, found.entry.LogsFile)
	if err != nil {
		return http.StatusBadRequest, err
	}
	s := newStream(r, cluster, pod)
	defer s.end(nil)
	remotecommand.ServeAttach(s.upgradable(w), r, attacher{s, file}, pod.Name, string(pod.UID), container,
		wanted, idleTimeout, setUpTimeout, remotecommand.SupportedStreamingProtocols)
	return http.StatusOK, nil
}

// attacher is the remotecommand.Attacher of one request.
type attacher struct {
	stream *stream
	file   logFile
}

func (a attacher) AttachContainer(_ context.Context, _, _, container string, in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize) error {
	if in != nil {
		go func() { _, _ = io.Copy(io.Discard, in) }()
	}
	go discardSizes(resize)
	var stdout, stderr io.Writer = out, errOut
	if tty && out != nil {
		stdout, stderr = rawTerminal{out}, rawTerminal{out}
	}
	return a.file.read(a.stream, container, &logs.LogOptions{Follow: true, TailLines: new(int64)}, stdout, stderr, func() {})
}

// rawTerminal ends lines as a container's terminal would, since the client's no longer does.
type rawTerminal struct{ out io.Writer }

func (t rawTerminal) Write(text []byte) (int, error) {
	if _, err := t.out.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(text), nil
}
