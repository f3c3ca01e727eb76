package virtualtime

import (
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	serviceaccountcontroller "k8s.io/kubernetes/pkg/controller/serviceaccount"
	kubeoptions "k8s.io/kubernetes/pkg/kubeapiserver/options"
	"k8s.io/kubernetes/pkg/serviceaccount"
)

// readOnce keeps upstream from watching the authentication configuration. The only hook between its reading the
// file and watching it is the one for the objects that tokens are bound to, so this has to supply those, through client.
func readOnce(authentication *kubeoptions.BuiltInAuthenticationOptions, client kubernetes.Interface) {
	if authentication.AuthenticationConfigFile == "" {
		return
	}
	authentication.ServiceAccounts.OptionalTokenGetter = func(cached informers.SharedInformerFactory) serviceaccount.ServiceAccountTokenGetter {
		authentication.AuthenticationConfigFile = ""
		core, webhooks := cached.Core().V1(), cached.Admissionregistration().V1()
		return serviceaccountcontroller.NewGetterFromClient(client, core.Secrets().Lister(), core.ServiceAccounts().Lister(), core.Pods().Lister(),
			core.Nodes().Lister(), webhooks.ValidatingWebhookConfigurations().Lister(), webhooks.MutatingWebhookConfigurations().Lister())
	}
}
