package daemon

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
)

// recordDecisions opens the store that `explain pod` reads, if the cluster keeps one.
func (l *launcher) recordDecisions(logger *slog.Logger) error {
	if !l.plan.Decisions {
		return nil
	}
	store, err := explain.Open(l.dir.Decisions())
	if err != nil {
		return fmt.Errorf("open the record of scheduling decisions: %w", err)
	}
	l.record = func(decision explain.Decision) {
		if err := store.Add(decision); err != nil {
			logger.Error("Cannot record a scheduling decision", "pod", decision.Pod, "err", err)
		}
	}
	l.host.RecordDecisions(l.record)
	return nil
}

// childLog is where a child writes. Any of the user's own components may be a scheduler.
func (l *launcher) childLog(slot *slot) io.Writer {
	if l.record == nil || slot.Name == componentname.Etcd || slot.Name == componentname.KubeApiserver || slot.Name == componentname.KubeControllerManager {
		return slot.log
	}
	return explain.NewLogReader(slot.log, func(decision explain.Decision) {
		if l.clock != nil {
			decision.Time = l.clock.Now()
		}
		l.record(decision)
	})
}
