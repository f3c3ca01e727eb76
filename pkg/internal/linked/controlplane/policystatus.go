package controlplane

import (
	"context"
	"sync"

	apiextensionsscheme "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/scheme"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"
	"k8s.io/kubernetes/pkg/controller/validatingadmissionpolicystatus"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
)

// policyStatusController is upstream's type checker of ValidatingAdmissionPolicies. Upstream's
// wiring builds the schema of every built-in kind at once; this waits for the first policy.
type policyStatusController struct {
	*validatingadmissionpolicystatus.Controller
	workers int
}

func (policyStatusController) Name() string { return names.ValidatingAdmissionPolicyStatusController }

func (c policyStatusController) Run(ctx context.Context) { c.Controller.Run(ctx, c.workers) }

func newPolicyStatusController(_ context.Context, shared app.ControllerContext) (app.Controller, error) {
	client, err := shared.NewClient(names.ValidatingAdmissionPolicyStatusController)
	if err != nil {
		return nil, err
	}
	schemas := lazyResolver(sync.OnceValue(func() resolver.SchemaResolver {
		builtIn := resolver.NewDefinitionsSchemaResolver(generatedopenapi.GetOpenAPIDefinitions, scheme.Scheme, apiextensionsscheme.Scheme)
		return builtIn.Combine(&resolver.ClientDiscoveryResolver{Discovery: client.Discovery()})
	}))
	controller, err := validatingadmissionpolicystatus.NewController(
		shared.InformerFactory.Admissionregistration().V1().ValidatingAdmissionPolicies(),
		client.AdmissionregistrationV1().ValidatingAdmissionPolicies(),
		&validating.TypeChecker{SchemaResolver: schemas, RestMapper: shared.RESTMapper})
	return policyStatusController{controller, int(shared.ComponentConfig.ValidatingAdmissionPolicyStatusController.ConcurrentPolicySyncs)}, err
}

type lazyResolver func() resolver.SchemaResolver

func (r lazyResolver) ResolveSchema(kind schema.GroupVersionKind) (*spec.Schema, error) {
	return r().ResolveSchema(kind)
}
