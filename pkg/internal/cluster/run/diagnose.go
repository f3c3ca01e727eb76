package run

import (
	"context"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

// diagnose prints and returns what `kwokctl wait` would say, or why the cluster cannot be read.
func (r *clusterRun) diagnose(ctx context.Context) []string {
	if !r.Dir.Exists() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspect.Timeout)
	defer cancel()
	// The text goes into results that may be published.
	mask, err := inspect.Mask(ctx, r.Cluster)
	var lines []string
	if err == nil {
		lines, err = inspect.ReadinessLines(ctx, r.Cluster)
	}
	if err != nil {
		lines = []string{err.Error()}
	}
	text := mask.Text(strings.Join(lines, "\n"))
	r.Console.Result("The run failed. The state of the cluster:\n  " + strings.ReplaceAll(text, "\n", "\n  "))
	return strings.Split(text, "\n")
}
