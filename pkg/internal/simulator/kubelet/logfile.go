package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
)

// maxFirstLine keeps a large file that is not a log out of memory.
const maxFirstLine = 1 << 20

func serveLogFile(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod, found match[kwok.LogsEntry], options *corev1.PodLogOptions) (int, error) {
	field, path := "logsFile", cmp.Or(found.entry.LogsFile, os.DevNull)
	if options.Previous {
		field, path = "previousLogsFile", found.entry.PreviousLogsFile
	}
	file, err := findLogFile(field+" of "+found.object, path)
	if err != nil {
		return http.StatusBadRequest, err
	}
	reader, err := file.open(options.TailLines)
	if err != nil {
		return http.StatusBadRequest, err
	}
	defer reader.close()
	// Whatever writes such a file is on real time.
	printLog(w, options, time.Now(), func(show func(containerlog.Line) error, caughtUp func()) error {
		if !options.Follow || options.Previous {
			return reader.drain(true, show)
		}
		s := newStream(r, cluster, pod)
		defer s.end(nil)
		return reader.follow(s, r.PathValue("container"), show, caughtUp)
	})
	return http.StatusOK, nil
}

// printLog answers with the lines that read shows. now is by the clock that stamped them.
func printLog(w http.ResponseWriter, options *corev1.PodLogOptions, now time.Time, read func(show func(containerlog.Line) error, caughtUp func()) error) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	printer := newPrinter(w, options, 0, now)
	unwanted := map[string]string{corev1.LogStreamStdout: containerlog.Stderr, corev1.LogStreamStderr: containerlog.Stdout}[*options.Stream]
	err := read(func(line containerlog.Line) error {
		if line.Stream == unwanted {
			return nil
		}
		return printer.write(line.At, line.Text)
	}, func() { _ = http.NewResponseController(w).Flush() })
	if err != nil && !errors.Is(err, errLimitReached) {
		// The HTTP status may already be sent, so report the error as the log's last line, as a kubelet does.
		_, _ = fmt.Fprintln(w, err)
	}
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
	case !info.Mode().IsRegular() && !isNullDevice(info):
		// A pipe or another device may never end, or never open.
		return file, file.problem("is not a regular file; name one, or " + os.DevNull + " for no output")
	}
	return file, nil
}

func isNullDevice(info fs.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}

func (f logFile) checkFirstLine(line string) error {
	switch _, fits := containerlog.Parse(line); {
	case len(line) > maxFirstLine:
		return f.problem("has a first line of more than 1 MiB; name a container's log")
	case strings.HasPrefix(line, "\ufeff"), strings.HasPrefix(line, "\xff\xfe"), strings.HasPrefix(line, "\xfe\xff"):
		return f.problem("starts with a byte order mark; save it as UTF-8 without one")
	case !fits:
		return f.problem("is not in CRI or Docker JSON format; begin each line with an RFC 3339 time, then stdout or stderr, then F")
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
