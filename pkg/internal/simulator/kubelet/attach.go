package kubelet

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
)

func (o Options) serveAttach(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod) (int, error) {
	container := r.PathValue("container")
	wanted, err := remotecommand.NewOptions(r)
	if err != nil {
		return http.StatusBadRequest, err
	}
	serve := func(newAttacher func(*stream) remotecommand.Attacher) (int, error) {
		s := newStream(r, cluster, pod)
		defer s.end(nil)
		remotecommand.ServeAttach(s.upgradable(w), r, newAttacher(s), pod.Name, string(pod.UID), container,
			wanted, idleTimeout, setUpTimeout, remotecommand.SupportedStreamingProtocols)
		return http.StatusOK, nil
	}
	if o.isSandboxed(pod, container) {
		if err := requireRunning(pod, container); err != nil {
			return http.StatusBadRequest, err
		}
		return serve(func(s *stream) remotecommand.Attacher {
			return session{s, o.sandboxedAttach(pod, container), wanted.Stdin}
		})
	}
	found, err := attachKinds().find(r.Context(), cluster, pod, container)
	if err != nil {
		return http.StatusBadRequest, attachKinds().explain("attach", err)
	}
	file, err := findLogFile("logsFile of "+found.object, cmp.Or(found.entry.LogsFile, os.DevNull))
	if err != nil {
		return http.StatusBadRequest, err
	}
	reader, err := file.open(new(int64))
	if err != nil {
		return http.StatusBadRequest, err
	}
	defer reader.close()
	return serve(func(s *stream) remotecommand.Attacher { return attacher{s, reader} })
}

// attacher is the remotecommand.Attacher of one request that an Attach object serves.
type attacher struct {
	stream *stream
	reader *logReader
}

func (a attacher) AttachContainer(_ context.Context, _, _, container string, in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize) error {
	if in != nil {
		go func() { _, _ = io.Copy(io.Discard, in) }()
	}
	go discardSizes(resize)
	return a.reader.follow(a.stream, container, func(line containerlog.Line) (err error) {
		to := out
		if tty {
			// A container's terminal would end lines so, and the client's no longer does.
			line.Text = strings.ReplaceAll(line.Text, "\n", "\r\n")
		} else if line.Stream == containerlog.Stderr {
			to = errOut
		}
		if to != nil {
			_, err = io.WriteString(to, line.Text)
		}
		return err
	}, func() {})
}
