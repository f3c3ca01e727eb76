package kubelet

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	cri "k8s.io/cri-api/pkg/apis"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/cri-client/pkg/logs"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

// longestFirstLine keeps a large file that is no log out of memory.
const longestFirstLine = 1 << 20

func serveLogFile(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod, found match[kwok.LogsEntry], options *corev1.PodLogOptions) (int, error) {
	field, path := "logsFile", found.entry.LogsFile
	if options.Previous {
		field, path = "previousLogsFile", found.entry.PreviousLogsFile
	}
	file, err := findLogFile(field+" of "+found.object, path)
	if err != nil {
		return http.StatusBadRequest, err
	}
	response := &logResponse{w: w}
	var stdout, stderr io.Writer
	if *options.Stream != corev1.LogStreamStderr {
		stdout = response
	}
	if *options.Stream != corev1.LogStreamStdout {
		stderr = response
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	s := newStream(r, cluster, pod)
	defer s.end(nil)
	err = file.read(s, r.PathValue("container"), &logs.LogOptions{
		TailLines: options.TailLines, LimitBytes: options.LimitBytes, Since: since(options, time.Now()),
		Follow: options.Follow && !options.Previous, Timestamp: options.Timestamps,
	}, stdout, stderr, response.flush)
	if err != nil && !response.begun {
		return http.StatusBadRequest, err
	} else if err != nil {
		// The status is sent, so the log's last line is the only place left, as with a kubelet.
		_, _ = fmt.Fprintln(w, err)
	}
	return http.StatusOK, nil
}

// logResponse knows whether it is too late for an error's status.
type logResponse struct {
	w     http.ResponseWriter
	begun bool
}

func (l *logResponse) Write(text []byte) (int, error) {
	l.begun = true
	return l.w.Write(text)
}

func (l *logResponse) flush() {
	l.begun = true
	_ = http.NewResponseController(l.w).Flush()
}

// logFile is a file in a container runtime's format.
type logFile struct {
	// origin is the field and the object that name it.
	origin, path string
}

func findLogFile(origin, path string) (logFile, error) {
	if path == "" {
		return logFile{}, fmt.Errorf("the %s is not set for this container; add it", origin)
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[1:])
	}
	file := logFile{origin, path}
	switch info, err := os.Stat(path); {
	case !filepath.IsAbs(path):
		return file, file.problem("is a relative path, which only a file of --config may hold; give the full path")
	case errors.Is(err, fs.ErrNotExist):
		return file, file.problem("does not exist on the cluster's host; create it, or correct the path")
	case err != nil:
		return file, file.unreadable(err)
	case !info.Mode().IsRegular():
		// A pipe or a device may never end, or never open.
		return file, file.problem("is not a regular file; name one")
	}
	return file, file.checkStart()
}

func (f logFile) checkStart() error {
	file, err := os.Open(f.path)
	if err != nil {
		return f.unreadable(err)
	}
	defer func() { _ = file.Close() }()
	line, err := bufio.NewReader(io.LimitReader(file, longestFirstLine+1)).ReadBytes('\n')
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return f.unreadable(err)
	case len(line) > longestFirstLine:
		return f.problem("has a first line of more than 1 MiB; name a container's log")
	case bytes.HasPrefix(line, []byte("\ufeff")), bytes.HasPrefix(line, []byte("\xff\xfe")), bytes.HasPrefix(line, []byte("\xfe\xff")):
		return f.problem("starts with a byte order mark; save it as UTF-8 without one")
	}
	return nil
}

func (f logFile) problem(text string) error {
	return fmt.Errorf("%s, the %s, %s", f.path, f.origin, text)
}

func (f logFile) unreadable(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return f.problem(fmt.Sprintf("cannot be read (%v)", err))
}

// read calls caughtUp each time that a followed file has no more lines. stdout or stderr may be nil.
func (f logFile) read(s *stream, container string, options *logs.LogOptions, stdout, stderr io.Writer, caughtUp func()) error {
	err := logs.ReadLogs(s.ctx, f.path, container, options, containerRuntime{stream: s, caughtUp: caughtUp}, withoutCR(stdout), withoutCR(stderr))
	switch {
	case err == nil, s.ctx.Err() != nil:
		return nil
	// These have no types, and the first quotes the file, which may be any of the host's.
	case strings.Contains(err.Error(), "unsupported log format"), strings.Contains(err.Error(), "unexpected stream type"):
		return f.problem("is not in CRI or Docker JSON format; begin each line with an RFC 3339 time, then stdout or stderr, then F")
	}
	return f.unreadable(err)
}

// withoutCR makes a file with CRLF line ends read like one with LF. It keeps nil, which ReadLogs takes for an unwanted stream.
func withoutCR(out io.Writer) io.Writer {
	if out == nil {
		return nil
	}
	return lineEnds{out}
}

// lineEnds is written one line at a time. A partial line has lost its LF by then.
type lineEnds struct{ out io.Writer }

func (l lineEnds) Write(line []byte) (int, error) {
	text := bytes.TrimSuffix(line, []byte("\r"))
	if start, found := bytes.CutSuffix(line, []byte("\r\n")); found {
		text = slices.Concat(start, []byte("\n"))
	}
	if _, err := l.out.Write(text); err != nil {
		return 0, err
	}
	return len(line), nil
}

// containerRuntime has the one method that ReadLogs calls, which it does before each wait for more lines.
type containerRuntime struct {
	cri.RuntimeService
	stream   *stream
	caughtUp func()
}

func (c containerRuntime) ContainerStatus(_ context.Context, container string, _ bool) (*runtimeapi.ContainerStatusResponse, error) {
	c.caughtUp()
	state := runtimeapi.ContainerState_CONTAINER_RUNNING
	if status, _ := statusOf(c.stream.pod.Load(), container); status.State.Terminated != nil {
		state = runtimeapi.ContainerState_CONTAINER_EXITED
	}
	return &runtimeapi.ContainerStatusResponse{Status: &runtimeapi.ContainerStatus{State: state}}, nil
}
