//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
)

// Embedded components read one copy of each pod and node, so none may change it. Every
// cluster of these tests runs client-go's detector, which ends the daemon if one does.
const mutationDetector = "KUBE_CACHE_MUTATION_DETECTOR=true"

// detectorFinding returns what that detector, or the race detector of `make race`, has found in any of the
// sandbox's clusters. A cluster restarts after a crash, so only the log tells, until a start or a delete clears it.
func (s sandbox) detectorFinding() error {
	logs, _ := filepath.Glob(filepath.Join(s.workDir(), "clusters", "*", "logs", "daemon.log")) // The pattern is valid.
	for _, path := range logs {
		log, _ := os.ReadFile(path) // A command in the background may have removed it.
		for _, finding := range []string{"ALTERED!", "WARNING: DATA RACE"} {
			if at := bytes.Index(log, []byte(finding)); at >= 0 {
				return fmt.Errorf("%s says:\n%s", path, log[at:min(len(log), at+8192)])
			}
		}
	}
	return nil
}
