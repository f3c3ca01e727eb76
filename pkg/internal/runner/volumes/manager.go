// Package volumes keeps the volumes of running pods in directories of the host.
//
// Containers share the daemon's user, and may leave any link or mode in a writable volume. So the daemon
// reaches into one only through os.Root. It writes by path only to projections, which are mounted read-only.
package volumes

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/kubelet/clustertrustbundle"
)

const (
	// sweepInterval is how often the data of deleted PersistentVolumes and nodes is looked for.
	sweepInterval = 10 * time.Second
	// trustBundleCacheSize is how many selections of ClusterTrustBundles are kept. Upstream shuffles
	// the certificates of one that is not, which would rewrite its file at every resync.
	trustBundleCacheSize = 1024
)

// Options configure a Manager.
type Options struct {
	Client kubernetes.Interface
	// Dir holds the data that outlasts a pod: that of PersistentVolumes, and of nodes for hostPath.
	Dir    string
	Logger *slog.Logger
	// MayReturn, unless nil, reports whether objects that are gone may yet come back. No data is removed meanwhile.
	MayReturn func() bool
	// Runs reports whether the containers of an image run. A kind of volume that cannot be provided
	// holds a pod only if such a container mounts it. Nil means that all run.
	Runs func(image string) bool
}

// Manager sets up the volumes of pods.
type Manager struct {
	options Options
	// lifetime ends with Run, and every watch ends with it.
	lifetime context.Context
	end      context.CancelFunc

	persistent, nodes *store
	trustBundles      clustertrustbundle.Manager

	issuersLock sync.Mutex
	issuers     map[types.UID]*issuer
}

// New returns a Manager, which makes no request until a pod needs one.
func New(options Options) *Manager {
	lifetime, end := context.WithCancel(klog.NewContext(context.Background(), logr.FromSlogHandler(options.Logger.Handler())))
	m := &Manager{
		options: options, lifetime: lifetime, end: end,
		trustBundles: clustertrustbundle.NewLazyInformerManager(lifetime, options.Client, trustBundleCacheSize),
		issuers:      map[types.UID]*issuer{},
	}
	m.persistent = &store{dir: filepath.Join(options.Dir, "persistent"), currentUID: uidGetter(options.Client.CoreV1().PersistentVolumes().Get)}
	m.nodes = &store{dir: filepath.Join(options.Dir, "nodes"), currentUID: uidGetter(options.Client.CoreV1().Nodes().Get)}
	return m
}

// Run removes the data of PersistentVolumes and nodes that are gone. When ctx ends, every Set stops following edits.
func (m *Manager) Run(ctx context.Context) {
	defer m.end()
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		for _, data := range []*store{m.persistent, m.nodes} {
			if m.options.MayReturn != nil && m.options.MayReturn() {
				break
			}
			if err := data.sweep(ctx); err != nil && ctx.Err() == nil {
				m.options.Logger.Warn("cannot remove the data of deleted volumes", "error", err)
			}
		}
		m.stopAbandonedIssuers()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
