package labelindex

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestListsEqualUpstreams(t *testing.T) {
	upstream := informers.NewSharedInformerFactory(&kubernetes.Clientset{}, 0)
	indexed, err := Factory(upstream, "job")
	testutil.NoError(t, err)
	for i := range 30 {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint("ns", i%2), Name: fmt.Sprint(i), Labels: map[string]string{"tier": fmt.Sprint(i % 5)}}}
		if i%3 > 0 {
			pod.Labels["job"] = fmt.Sprint(i % 3)
		}
		testutil.NoError(t, upstream.Core().V1().Pods().Informer().GetStore().Add(pod))
	}
	names := func(from informers.SharedInformerFactory, namespace, text string) (found []string) {
		selector, err := labels.Parse(text)
		testutil.NoError(t, err)
		pods, err := from.Core().V1().Pods().Lister().Pods(namespace).List(selector)
		testutil.NoError(t, err)
		for _, pod := range pods {
			found = append(found, pod.Name)
		}
		return slices.Sorted(slices.Values(found))
	}
	for _, selector := range []string{"job=1", "job=1,tier=2", "job in (1,2)", "job!=1", "tier=2", ""} {
		for _, namespace := range []string{"ns0", ""} {
			if got, want := names(indexed, namespace, selector), names(upstream, namespace, selector); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%q in %q: got %v, want %v", selector, namespace, got, want)
			}
		}
	}
}
