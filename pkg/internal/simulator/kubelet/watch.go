package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
)

// podWatch follows one pod. It opens a watch when first asked, and again when
// the API server ends one, as it does within an hour.
type podWatch struct {
	cluster *Cluster
	pod     *corev1.Pod
	watcher watch.Interface
}

// await returns the pod when it changes, or at the given cluster time unless that is
// zero. It returns nil if the pod is gone or can no longer be followed.
func (p *podWatch) await(ctx context.Context, until time.Time) *corev1.Pod {
	if p.watcher == nil {
		return p.open(ctx)
	}
	var due <-chan struct{}
	if !until.IsZero() {
		waiting, cancel := virtualclock.WithDeadline(ctx, p.cluster.Now, until)
		defer cancel()
		due = waiting.Done()
	}
	select {
	case <-ctx.Done():
		return nil
	case <-due:
		if ctx.Err() != nil {
			return nil
		}
		return p.pod
	case event := <-p.watcher.ResultChan():
		pod, isPod := event.Object.(*corev1.Pod)
		switch {
		case !isPod:
			p.stop()
			return p.open(ctx)
		case event.Type == watch.Deleted:
			return nil
		}
		p.pod = pod
		return pod
	}
}

// open starts from a list, as the pod's own version may be older than the history that the server keeps.
func (p *podWatch) open(ctx context.Context) *corev1.Pod {
	pods := p.cluster.Core.Pods(p.pod.Namespace)
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", p.pod.Name).String()}
	list, err := pods.List(ctx, options)
	if err != nil || len(list.Items) == 0 || list.Items[0].UID != p.pod.UID {
		return nil
	}
	options.ResourceVersion = list.ResourceVersion
	watcher, err := pods.Watch(ctx, options)
	if err != nil {
		return nil
	}
	p.watcher, p.pod = watcher, &list.Items[0]
	return p.pod
}

func (p *podWatch) stop() {
	if p.watcher != nil {
		p.watcher.Stop()
	}
}
