package runner

import (
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/util/tail"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

// A kubelet's limits on a termination message, and on one that is taken from the log.
const (
	maxMessageBytes    = 4096
	maxLogMessageBytes = 2048
	maxLogMessageLines = 80
)

// makeFiles removes the log of the run before the last, and returns the mount of an empty termination message.
func (r *run) makeFiles(container *corev1.Container) ([]sandbox.Mount, error) {
	containerlog.Remove(r.pod.runner.LogFile(r.pod.uid, r.name, r.attempt-2))
	for _, file := range []string{r.logFile(), r.messageFile()} {
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return nil, err
		}
	}
	if err := r.pod.writeName(); err != nil {
		return nil, err
	}
	if container.TerminationMessagePath == "" {
		return nil, nil
	}
	// The last run may have changed the file's mode.
	if err := os.RemoveAll(r.messageFile()); err != nil {
		return nil, err
	}
	return []sandbox.Mount{{Source: r.messageFile(), Target: container.TerminationMessagePath}}, os.WriteFile(r.messageFile(), nil, 0o600)
}

// writeName lets an export name the pod's logs. A rewrite would leave the file empty for a moment.
func (p *pod) writeName() error {
	path := p.runner.options.Dir.PodNameFile(string(p.uid))
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(path, []byte(p.name.String()), 0o600)
}

func (r *run) messageFile() string { return filepath.Join(r.pod.dir, "termination", r.name) }

func (r *run) terminationMessage(container *corev1.Container, exitCode int) string {
	// A file that cannot be read is no message.
	message, _, _ := tail.ReadAtMost(r.messageFile(), maxMessageBytes)
	if len(message) == 0 && exitCode != 0 && container.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		text, _ := containerlog.Tail(r.logFile(), maxLogMessageLines, maxLogMessageBytes)
		return text
	}
	return string(message)
}
