package controlplane

import (
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdlisters "k8s.io/apiextensions-apiserver/pkg/client/listers/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestANewCRDIsOlderOnlyToTheHandler(t *testing.T) {
	now, store := metav1.Now(), cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	stored := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "widgets"}}
	testutil.NoError(t, store.Add(stored))
	lister := olderCRDs{crdlisters.NewCustomResourceDefinitionLister(store)}
	if got := testutil.Must(lister.Get("widgets"))(t); len(got.Status.Conditions) > 0 {
		t.Errorf("a CRD that is not established has the conditions %v", got.Status.Conditions)
	}
	stored.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{{Type: apiextensionsv1.Established, LastTransitionTime: now}}
	if got := testutil.Must(lister.Get("widgets"))(t); time.Since(got.Status.Conditions[0].LastTransitionTime.Time) < newCRDAge {
		t.Errorf("the handler sees the condition %v", got.Status.Conditions[0])
	}
	if stored.Status.Conditions[0].LastTransitionTime != now {
		t.Error("the cached CRD was changed")
	}
}
