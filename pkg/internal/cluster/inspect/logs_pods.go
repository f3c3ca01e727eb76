package inspect

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/containerlog"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// PodLogsDir is the directory, among saved logs, of those of the containers that really run.
const PodLogsDir = "pods"

// savePodLogs writes masked copies into dir, as kubectl logs shows them. It needs no API server.
func savePodLogs(c *handle.Cluster, dir string, mask dump.Mask) error {
	var problems []error
	for name, path := range c.Dir.PodLogs() {
		text, err := containerlog.Text(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // The pod has just been deleted, or its container restarted.
		} else if err == nil {
			err = WriteFile(filepath.Join(dir, PodLogsDir, name), func(out io.Writer) error {
				_, err := io.WriteString(out, mask.Log(text))
				return err
			})
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}
