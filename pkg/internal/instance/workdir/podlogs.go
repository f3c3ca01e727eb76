package workdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// PodLog is the log of one run of a container that really runs.
func (d Dir) PodLog(uid, container string, attempt int32) string {
	return filepath.Join(d.Pods(), uid, "logs", container, strconv.Itoa(int(attempt))+".log")
}

// PodNameFile holds NAMESPACE/NAME, so that a pod's logs can be named without the API server.
func (d Dir) PodNameFile(uid string) string { return filepath.Join(d.Pods(), uid, "name") }

// PodLogs returns the path of each PodLog, by a relative name of the form NAMESPACE/POD/CONTAINER.ATTEMPT.log.
func (d Dir) PodLogs() map[string]string {
	logs := map[string]string{}
	paths, _ := fs.Glob(os.DirFS(d.Pods()), "*/logs/*/*.log") // The pattern is valid.
	for _, path := range paths {
		parts := strings.Split(path, "/")
		uid, container, file := parts[0], parts[2], parts[3]
		// A pod without the file is being removed.
		if name, err := os.ReadFile(d.PodNameFile(uid)); err == nil && filepath.IsLocal(string(name)) {
			logs[filepath.Join(string(name), container+"."+file)] = filepath.Join(d.Pods(), path)
		}
	}
	return logs
}
