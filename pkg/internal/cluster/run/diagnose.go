package run

import (
	"context"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

// diagnose prints and returns what `wait` would say, or why the cluster cannot be asked.
func (t *trial) diagnose(ctx context.Context) []string {
	if !t.Dir.Exists() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspect.Timeout)
	defer cancel()
	// It goes into results that may be published.
	mask, err := inspect.Mask(ctx, t.Cluster)
	var lines []string
	if err == nil {
		lines, err = inspect.ReadinessLines(ctx, t.Cluster)
	}
	if err != nil {
		lines = []string{err.Error()}
	}
	text := mask.Text(strings.Join(lines, "\n"))
	t.Console.Result("The run failed. The state of the cluster:\n  " + strings.ReplaceAll(text, "\n", "\n  "))
	return strings.Split(text, "\n")
}
