package daemon

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

func TestAnUnwantedAPIServerFinishesStartingBeforeItIsStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var checks atomic.Int32
	const healthyAt = 20
	l := &launcher{dir: workdir.Dir(t.TempDir())}
	_, err := l.startEmbedded(ctx, componentname.KubeApiserver, func(life context.Context, started func(health)) error {
		started(func(context.Context) error {
			if checks.Add(1) < healthyAt {
				return errors.New("a hook still runs")
			}
			return nil
		})
		<-life.Done()
		return nil
	})
	if !errors.Is(err, context.Canceled) || checks.Load() != healthyAt {
		t.Errorf("got %v after %d checks", err, checks.Load())
	}
}
