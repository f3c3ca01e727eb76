// Package historykeeper watches a cluster for its history, and keeps that in a file.
//
// Watch runs on the cluster's clock, and all else on real time. The two sides share only a mutex, and channels
// of the outside on which Watch never waits.
package historykeeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

// The pause after a save is a multiple of the time that encoding took, which keeps that under 0.5% of a core.
const (
	pauseFactor = 200
	minPause    = 3 * time.Second
	maxPause    = time.Minute
)

// Keeper holds the history of one cluster.
type Keeper struct {
	path   string
	now    func() time.Time
	logger *slog.Logger
	booted time.Time
	// unread says why an earlier history was dropped.
	unread error
	// started is closed once the recorder has its first lists. unsaved asks for a save.
	started, unsaved chan struct{}
	// readers is held while the recorder is read, and saving while the file is made.
	readers, saving sync.Mutex

	mu       sync.Mutex
	recorder *history.Recorder
	// While reading is set, changes go to backlog. A watch that waited would hold up the API server's other watches.
	reading bool
	backlog []func()
}

// Open loads the history at path, or begins a new one. Call it before the cluster's API server starts.
// now is the cluster's time.
func Open(path string, now func() time.Time, logger *slog.Logger) *Keeper {
	k := &Keeper{path: path, now: now, logger: logger, booted: now(), started: make(chan struct{}), unsaved: make(chan struct{}, 1)}
	data, err := os.ReadFile(path)
	if err == nil {
		k.recorder, err = history.Load(data)
	}
	if err != nil {
		k.recorder = history.New()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		k.unread = fmt.Errorf("%s could not be read: %w", path, err)
		logger.Warn("the history begins anew", "cause", k.unread)
	}
	return k
}

// change applies a change with the present time, at once or when the recorder has been read.
func (k *Keeper) change(apply func(recorder *history.Recorder, now time.Time)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.now()
	if k.reading {
		k.backlog = append(k.backlog, func() { apply(k.recorder, now) })
		return
	}
	apply(k.recorder, now)
	k.requestSave()
}

// requestSave needs mu.
func (k *Keeper) requestSave() {
	if k.recorder.NeedsSave() {
		select {
		case k.unsaved <- struct{}{}:
		default:
		}
	}
}

func (k *Keeper) read(use func(now time.Time)) {
	k.readers.Lock()
	defer k.readers.Unlock()
	k.mu.Lock()
	now := k.now()
	k.reading = true
	k.mu.Unlock()

	use(now)

	k.mu.Lock()
	defer k.mu.Unlock()
	for _, apply := range k.backlog {
		apply()
	}
	k.reading, k.backlog = false, nil
	k.requestSave()
}

// WaitStarted returns once Watch has listed the cluster's objects.
func (k *Keeper) WaitStarted(ctx context.Context) error {
	const timeout = 20 * time.Second
	select {
	case <-k.started:
		return nil
	case <-time.After(timeout):
		return errors.New("the daemon has not yet listed all pods, Jobs and nodes: try again later")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Summary gives the history up to now.
func (k *Keeper) Summary(ctx context.Context) (summary history.Summary, err error) {
	if err := k.WaitStarted(ctx); err != nil {
		return summary, err
	}
	k.read(func(now time.Time) { summary = k.recorder.Summary(now) })
	if k.unread != nil {
		summary.Notes = append(summary.Notes, "The history began anew, as "+k.unread.Error())
	}
	return summary, nil
}

// KeepSaved saves after each change, with pauses, until ctx ends. It has no timer while nothing changes.
func (k *Keeper) KeepSaved(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.unsaved:
		}
		if !interrupt.Sleep(ctx, min(max(pauseFactor*k.save(), minPause), maxPause)) {
			return
		}
	}
}

// Save writes the history, if it has started. A failure is logged, as the cluster works without the file.
func (k *Keeper) Save() { k.save() }

func (k *Keeper) save() (encoding time.Duration) {
	select {
	case <-k.started:
	default:
		return 0
	}
	k.saving.Lock()
	defer k.saving.Unlock()
	var data []byte
	var err error
	k.read(func(now time.Time) {
		began := time.Now()
		data, err = k.recorder.Save(now)
		encoding = time.Since(began)
	})
	if err == nil {
		err = workdir.WriteFile(k.path, data)
	}
	if err != nil {
		k.logger.Warn("could not save the history", "cause", err)
	}
	return encoding
}
