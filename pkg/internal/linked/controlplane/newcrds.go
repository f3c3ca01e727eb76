package controlplane

import (
	"net/http"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdlisters "k8s.io/apiextensions-apiserver/pkg/client/listers/apiextensions/v1"
	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// newCRDAge is the age below which upstream holds each create of a CRD's objects for as long.
const newCRDAge = 2 * time.Second

// serveNewCRDsAtOnce ends that wait. It is for the other replicas of an API server, and this one has none.
func serveNewCRDsAtOnce(extensions genericapiserver.DelegationTarget) {
	paths := extensions.(*genericapiserver.GenericAPIServer).Handler.NonGoRestfulMux
	handler := (*private.Field[map[string]http.Handler](paths, "pathToHandler"))["/apis"]
	lister := private.Field[crdlisters.CustomResourceDefinitionLister](handler, "crdLister")
	*lister = olderCRDs{*lister}
}

// olderCRDs is the lister of that handler alone, so clients see the true times.
type olderCRDs struct {
	crdlisters.CustomResourceDefinitionLister
}

func (l olderCRDs) Get(name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd, err := l.CustomResourceDefinitionLister.Get(name)
	if err != nil {
		return nil, err
	}
	if established := apihelpers.FindCRDCondition(crd, apiextensionsv1.Established); established == nil || time.Since(established.LastTransitionTime.Time) >= newCRDAge {
		return crd, nil
	}
	older := *crd
	older.Status = *crd.Status.DeepCopy()
	apihelpers.FindCRDCondition(&older, apiextensionsv1.Established).LastTransitionTime.Time = time.Now().Add(-newCRDAge)
	return &older, nil
}
