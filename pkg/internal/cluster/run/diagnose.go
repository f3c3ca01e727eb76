package cluster

import (
	"context"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// diagnose prints and returns what `wait` would say, or why the cluster cannot be asked.
func (t *trial) diagnose(ctx context.Context) []string {
	if !t.Dir.Exists() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	// It goes into results that may be published.
	mask, err := t.mask(ctx)
	var lines []string
	if err == nil {
		lines, err = t.verdictLines(ctx)
	}
	if err != nil {
		lines = []string{err.Error()}
	}
	text := mask.Text(strings.Join(lines, "\n"))
	t.manager.Console.Result("The run failed. The state of the cluster:\n  " + strings.ReplaceAll(text, "\n", "\n  "))
	return strings.Split(text, "\n")
}

func (c *Cluster) verdictLines(ctx context.Context) ([]string, error) {
	target, err := c.Target()
	if err != nil {
		return nil, err
	}
	client, err := target.verdictClient()
	if err != nil {
		return nil, err
	}
	objects, err := readiness.Gather(ctx, client, readiness.Scope{})
	if err != nil {
		return nil, err
	}
	return readiness.Judge(objects).Lines(), nil
}
