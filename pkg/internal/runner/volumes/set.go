package volumes

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

// resyncInterval is how often a Set looks at what it has no event for: the age of tokens,
// ClusterTrustBundles and certificates, and writes that failed. That takes no request unless a token is due.
const resyncInterval = 2 * time.Second

// Set is the volumes of one pod. Its methods may be called concurrently.
type Set struct {
	manager *Manager
	dir     string
	pod     atomic.Pointer[corev1.Pod]
	// volumes has each volume's mount, without a target. It does not change after SetUp.
	volumes map[string]sandbox.Mount

	changed chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup

	// After SetUp, only follow uses these.
	projections []*projection
	configMaps  *objects[corev1.ConfigMap]
	secrets     *objects[corev1.Secret]
	tokens      map[*corev1.ServiceAccountTokenProjection]token
	allocatable corev1.ResourceList
}

// SetUp prepares the volumes that a pod's containers use, below dir, and follows edits until Close. Files
// of an earlier Set in dir are kept. An error is the message of a FailedMount event, and the caller tries again.
func (m *Manager) SetUp(ctx context.Context, pod *corev1.Pod, dir string) (*Set, error) {
	s := &Set{
		manager: m, dir: filepath.Join(dir, "volumes"),
		volumes:    map[string]sandbox.Mount{},
		changed:    make(chan struct{}, 1),
		configMaps: configMapsOf(m.options.Client, pod.Namespace),
		secrets:    secretsOf(m.options.Client, pod.Namespace),
		tokens:     map[*corev1.ServiceAccountTokenProjection]token{},
	}
	s.pod.Store(pod)
	users := m.usersOfVolumes(pod)
	for _, volume := range pod.Spec.Volumes {
		runs, used := users[volume.Name]
		if !used || !runs && unsupported(volume) != nil {
			continue
		}
		mount, err := s.setUp(ctx, pod, volume)
		if err != nil {
			return nil, fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
		}
		s.volumes[volume.Name] = mount
	}
	following, stop := context.WithCancel(m.lifetime)
	s.stop = stop
	if len(s.projections) > 0 {
		s.configMaps.watch(following, &s.running, s.notify)
		s.secrets.watch(following, &s.running, s.notify)
		s.running.Go(func() { s.follow(following) })
	}
	return s, nil
}

// usersOfVolumes has the name of each volume that a container uses, and is true if a running one does.
func (m *Manager) usersOfVolumes(pod *corev1.Pod) map[string]bool {
	users := map[string]bool{}
	for container := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
		runs := m.options.Runs == nil || m.options.Runs(container.Image)
		for _, mount := range container.VolumeMounts {
			users[mount.Name] = users[mount.Name] || runs
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.FileKeyRef != nil {
				users[from.FileKeyRef.VolumeName] = users[from.FileKeyRef.VolumeName] || runs
			}
		}
	}
	return users
}

// Update gives the downward API a newer version of the pod. It does not block.
func (s *Set) Update(pod *corev1.Pod) {
	if s.pod.Swap(pod) != pod {
		s.notify()
	}
}

// Close stops following edits. It keeps the files, and none is written after it returns.
func (s *Set) Close() {
	s.stop()
	s.running.Wait()
	s.manager.stopIssuer(s.pod.Load().UID)
}

func (s *Set) notify() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *Set) follow(ctx context.Context) {
	resync := time.NewTicker(resyncInterval)
	defer resync.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-resync.C:
		}
		pod := s.pod.Load()
		for _, volume := range s.projections {
			// As under a kubelet, a volume whose source is gone keeps its last files.
			var problem string
			if err := s.project(ctx, pod, volume); err != nil && ctx.Err() == nil {
				problem = err.Error()
			}
			if problem != "" && problem != volume.problem {
				s.manager.options.Logger.Warn("cannot update a volume", "pod", pod.Namespace+"/"+pod.Name, "volume", volume.name, "error", problem)
			}
			volume.problem = problem
		}
	}
}
