package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

func (o Options) serveSandboxedLog(w http.ResponseWriter, r *http.Request, cluster *Cluster, pod *corev1.Pod, options *corev1.PodLogOptions) (int, error) {
	chosen, err := chooseRun(pod, r.PathValue("container"), options.Previous)
	if err != nil {
		return http.StatusBadRequest, err
	}
	log, err := openRotatedLog(o.Containers.LogFile(pod.UID, chosen.container, chosen.restarts), options.TailLines)
	if errors.Is(err, fs.ErrNotExist) {
		return http.StatusBadRequest, fmt.Errorf("unable to retrieve container logs for container %q in pod %q, as the cluster's directory has none for that run", chosen.container, pod.Name)
	} else if err != nil {
		return http.StatusInternalServerError, err
	}
	defer log.close()
	printLog(w, options, cluster.Now(), func(show func(containerlog.Line) error, caughtUp func()) error {
		if !options.Follow || chosen.end != nil {
			return log.drain(show)
		}
		s := newStream(r, cluster, pod)
		defer s.end(nil)
		return log.follow(s.ctx, func() bool {
			later, known := chosen.in(s.pod.Load())
			return !known || later.end != nil
		}, show, caughtUp)
	})
	return http.StatusOK, nil
}

// rotatedLog is a position in the log of a container that really runs.
type rotatedLog struct {
	path string
	// readers has the file with the position, and then the later files.
	readers []*logReader
}

// openRotatedLog starts before the last tail lines, or at the beginning if tail is nil or negative.
func openRotatedLog(path string, tail *int64) (*rotatedLog, error) {
	files, err := containerlog.Open(path)
	if err != nil {
		return nil, err
	}
	l := &rotatedLog{path: path}
	l.add(files)
	if tail == nil || *tail < 0 {
		return l, nil
	}
	missing := *tail
	for index, reader := range slices.Backward(l.readers) {
		if missing, err = reader.seekTail(missing); err != nil {
			l.close()
			return nil, err
		} else if missing == 0 {
			l.drop(index)
			break
		}
	}
	return l, nil
}

func (l *rotatedLog) add(files containerlog.Files) {
	for _, file := range files {
		l.readers = append(l.readers, &logReader{logFile: logFile{"container's log", file.Name()}, file: file, joinsParts: true})
	}
}

// drop closes the first count files.
func (l *rotatedLog) drop(count int) {
	for _, reader := range l.readers[:count] {
		reader.close()
	}
	l.readers = l.readers[count:]
}

func (l *rotatedLog) close() { l.drop(len(l.readers)) }

// drain shows the new lines of the open files, and keeps only the last of those.
func (l *rotatedLog) drain(show func(containerlog.Line) error) error {
	for {
		if err := l.readers[0].drain(false, show); err != nil || len(l.readers) == 1 {
			return err
		}
		l.drop(1)
	}
}

// addLater opens the files that rotations have made. If the last open file has been removed, all are later.
func (l *rotatedLog) addLater() error {
	files, err := containerlog.Open(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The pod is being deleted.
	} else if err != nil {
		return err
	}
	known := files.Index(l.readers[len(l.readers)-1].file) + 1
	files[:known].Close()
	l.add(files[known:])
	return nil
}

// follow shows lines until ctx or the run has ended. It calls caughtUp before each wait.
func (l *rotatedLog) follow(ctx context.Context, hasEnded func() bool, show func(containerlog.Line) error, caughtUp func()) error {
	for {
		// The log is complete before a status says that the run has ended.
		ended := ctx.Err() != nil || hasEnded()
		if err := l.addLater(); err != nil {
			return err
		}
		if err := l.drain(show); err != nil || ended {
			return err
		}
		caughtUp()
		interrupt.Sleep(ctx, followPeriod)
	}
}
