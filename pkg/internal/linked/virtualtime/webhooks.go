package virtualtime

import (
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
)

// adaptWebhookPlugin changes an admission plugin that calls webhooks, and returns it.
func (s *APIServer) adaptWebhookPlugin(plugin admission.Interface, _ string) admission.Interface {
	// The setter adds to the wrappers that the plugin has.
	if caller, calls := plugin.(interface {
		SetAuthenticationInfoResolverWrapper(webhook.AuthenticationInfoResolverWrapper)
	}); calls {
		caller.SetAuthenticationInfoResolverWrapper(s.callWebhooksOutside(func(r webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver { return r }))
	}
	return plugin
}

// callWebhooksOutside has the clock wait for each call. Webhooks make their certificates on real time, so they are checked on that too.
func (s *APIServer) callWebhooksOutside(upstream webhook.AuthenticationInfoResolverWrapper) webhook.AuthenticationInfoResolverWrapper {
	outside := func(config *rest.Config, err error, dial utilnet.DialFunc, isAPIServer bool) (*rest.Config, error) {
		if err != nil || isAPIServer {
			return config, err
		}
		config = rest.CopyConfig(config)
		config.Dial = dial
		config.Wrap(s.clock.RoundTripper)
		return config, nil
	}
	return func(base webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
		resolver := upstream(base)
		return &webhook.AuthenticationInfoResolverDelegator{
			ClientConfigForFunc: func(hostPort string) (*rest.Config, error) {
				config, err := resolver.ClientConfigFor(hostPort)
				return outside(config, err, s.controlPlane, hostPort == "kubernetes.default.svc:443")
			},
			ClientConfigForServiceFunc: func(name, namespace string, port int) (*rest.Config, error) {
				config, err := resolver.ClientConfigForService(name, namespace, port)
				return outside(config, err, s.cluster, name == "kubernetes" && namespace == "default" && port == 443)
			},
		}
	}
}
