//go:build e2e

package e2e

import (
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestSoakAcknowledgedWrites(t *testing.T) {
	t.Parallel()
	c, random := newCluster(t, "--nodes", "1"), seeded(t)
	acknowledged := sets.New[string]()
	var slowest time.Duration
	for round := range quickOrFull(2, 50) {
		acknowledged.Insert(c.writeUntilKilled(fmt.Sprint("round-", round), 1+random.IntN(400))...)

		began := time.Now()
		c.kwokctl("start", "cluster")
		c.client = c.connect()
		c.mustWork()
		slowest = max(slowest, time.Since(began))

		lost := acknowledged.Clone()
		for _, found := range testutil.Must(c.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{}))(t).Items {
			lost.Delete(found.Name)
		}
		if lost.Len() > 0 {
			t.Fatalf("kill %d lost %v", round+1, sets.List(lost))
		}
	}
	t.Logf("%d writes were kept. From `start` to a new pod running took at most %s", acknowledged.Len(), slowest.Round(100*time.Millisecond))
}

// writeUntilKilled has several clients write, kills the daemon at a count of writes, and returns those that were acknowledged.
func (c cluster) writeUntilKilled(prefix string, count int) (names []string) {
	daemon := testutil.Must(c.pid("etcd"))(c.t)
	var (
		mu      sync.Mutex
		writers sync.WaitGroup
	)
	for writer := range 8 {
		writers.Go(func() {
			for serial := 0; ; serial++ {
				object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d-%d", prefix, writer, serial)}}
				if _, err := c.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(c.t.Context(), object, metav1.CreateOptions{}); err != nil {
					return
				}
				mu.Lock()
				if names = append(names, object.Name); len(names) == count {
					_ = syscall.Kill(daemon, syscall.SIGKILL) // Without it, the writes go on until the test times out.
				}
				mu.Unlock()
			}
		})
	}
	writers.Wait()
	if len(names) < count {
		c.t.Fatalf("writes failed after %d, before the kill", len(names))
	}
	return names
}
