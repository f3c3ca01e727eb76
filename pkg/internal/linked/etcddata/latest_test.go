package etcddata

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestLatestWrite(t *testing.T) {
	const lease = `{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": {"renewTime": "2033-01-01T00:00:00.000000Z"}}`
	in := func(year int) metav1.Time { return metav1.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) }
	updated := metav1.ObjectMeta{CreationTimestamp: in(2030), ManagedFields: []metav1.ManagedFieldsEntry{{}, {Time: new(in(2031))}}}
	for want, content := range map[int]keys{
		1:    {"leases/default/of-a-user": lease, "other": "no object"},
		2031: {"pods/default/a": stored(t, &corev1.Pod{ObjectMeta: updated})},
		2032: {"example.test/things/a": `{"metadata": {"creationTimestamp": "2032-01-01T00:00:00Z"}}`},
		2033: {"leases/kube-node-lease/a": lease},
	} {
		restore, err := Editor{}.Prepare(save(t, clusterWith(t, "/registry", "our CA", content)), ourCluster())
		if check(t, err); restore.Latest.Year() != want {
			t.Errorf("got %s, want the year %d", restore.Latest, want)
		}
	}
}
