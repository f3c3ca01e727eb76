package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/daemon/historykeeper"
)

// clusterHistory is the history for `report`. It outlives every component, as it has watches of its own.
type clusterHistory struct {
	*historykeeper.Keeper
	watching sync.Once
	saving   sync.WaitGroup
}

// openHistory leaves l.history nil in a daemon that only loads a snapshot, after which the history begins anew.
func (l *launcher) openHistory(life context.Context, restoring bool) error {
	if restoring {
		return os.RemoveAll(l.dir.History())
	}
	l.history = &clusterHistory{Keeper: historykeeper.Open(l.dir.History(), l.now, l.logger)}
	l.history.saving.Go(func() { l.history.KeepSaved(life) })
	return nil
}

// watchHistory is called whenever the API server runs. The first time, it starts the watches and waits for their lists.
func (l *launcher) watchHistory(life, starting context.Context) {
	if l.history == nil {
		return
	}
	l.history.watching.Do(func() {
		go func() {
			err := l.onClock(life, func(ctx context.Context) error {
				client, err := l.watchClient()
				if err == nil {
					l.history.Watch(ctx, client)
				}
				return err
			})
			if err != nil {
				l.logger.Error("cannot keep the history", "cause", err)
			}
		}()
		if err := l.history.WaitStarted(starting); err != nil && starting.Err() == nil {
			l.logger.Warn("the history starts late", "cause", err)
		}
	})
}

// watchClient gets the objects that the embedded components share, if there are any.
func (l *launcher) watchClient() (kubernetes.Interface, error) {
	connection, err := l.connect()
	if err != nil {
		return nil, err
	}
	connection.ContentType = runtime.ContentTypeProtobuf
	if shared, err := l.host.InformerClient(connection); shared != nil || err != nil {
		return shared, err
	}
	return kubernetes.NewForConfig(connection)
}

// closeHistory is called once life has ended.
func (l *launcher) closeHistory(life context.Context) {
	if l.history == nil {
		return
	}
	l.history.saving.Wait()
	// Another cluster may have the directory's name by now.
	if !errors.Is(context.Cause(life), errDirRemoved) {
		l.history.Save()
	}
}

func (l *launcher) serveHistory(w http.ResponseWriter, r *http.Request) {
	if l.history == nil {
		http.Error(w, "a snapshot is being restored", http.StatusConflict)
		return
	}
	summary, err := l.history.Summary(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_ = json.NewEncoder(w).Encode(summary)
}
