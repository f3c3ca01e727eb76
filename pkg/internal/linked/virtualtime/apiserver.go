package virtualtime

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"google.golang.org/grpc/test/bufconn"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/admission"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/pkg/server/egressselector"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

// APIServer adapts one API server. Its methods are called in their order here, inside.
type APIServer struct {
	*Adapter
	// serving and clientCA are for the real listener, which belongs to the outside.
	serving  genericoptions.SecureServingOptions
	clientCA dynamiccertificates.CAContentProvider
	// itself is a client of the API server, once that is configured.
	itself kubernetes.Clientset
	// cluster and controlPlane dial outside, through the egress selector. The second is nil for a direct connection.
	cluster, controlPlane utilnet.DialFunc
}

// APIServer takes the sockets out of the options.
func (a *Adapter) APIServer(server options.CompletedOptions) (_ *APIServer, err error) {
	s := &APIServer{Adapter: a, serving: *server.SecureServing.SecureServingOptions}
	a.clock.Call(func() { err = s.readEgress(server.EgressSelector.ConfigFile) })
	if err != nil {
		return nil, err
	}
	server.SecureServing.Listener = unusedListener{bufconn.Listen(1), &net.TCPAddr{IP: s.serving.BindAddress, Port: s.serving.BindPort}}
	server.EgressSelector.ConfigFile = ""
	server.Etcd.StorageConfig.Transport.EgressLookup = lookup(func(ctx context.Context, _, _ string) (net.Conn, error) {
		return a.etcd.Load().DialContext(ctx)
	})
	admit := server.Admission.GenericAdmission
	admit.Decorators = append(admission.Decorators{admission.DecoratorFunc(s.adaptWebhookPlugin)}, admit.Decorators...)
	readOnce(server.Authentication, &s.itself)
	return s, nil
}

func (s *APIServer) readEgress(file string) error {
	config, err := egressselector.ReadEgressSelectorConfiguration(file)
	if err != nil {
		return err
	}
	selector, err := egressselector.NewEgressSelector(config)
	if err != nil {
		return err
	}
	if s.cluster, err = selector.Lookup(egressselector.Cluster.AsNetworkContext()); err != nil {
		return err
	}
	s.controlPlane, err = selector.Lookup(egressselector.ControlPlane.AsNetworkContext())
	return err
}

func lookup(dial utilnet.DialFunc) egressselector.Lookup {
	return func(egressselector.NetworkContext) (utilnet.DialFunc, error) { return dial, nil }
}

// unusedListener gets no connection, but has the address that the API server publishes.
type unusedListener struct {
	net.Listener
	address net.Addr
}

func (l unusedListener) Addr() net.Addr { return l.address }

// Configure sends the API server's calls outside, and leaves out its watchers of certificates.
func (s *APIServer) Configure(config *app.Config, loopback http.RoundTripper) error {
	controlPlane := &config.KubeAPIs.ControlPlane
	if err := redirect(controlPlane.Generic.LoopbackClientConfig, loopback); err != nil {
		return err
	}
	controlPlane.PeerEndpointReconcileInterval = selfCheckPeriod
	controlPlane.Generic.LoopbackClientConfig.Wrap(pauseAfterConflicts)
	controlPlane.ProxyTransport.DialContext = s.clock.Dialer(s.cluster)
	config.KubeAPIs.KubeletClientConfig.Lookup = lookup(s.clock.Dialer(s.cluster))
	aggregated := controlPlane.ProxyTransport.Clone()
	aggregated.DialContext = s.dialAggregated
	config.Aggregator.ExtraConfig.ProxyTransport = aggregated
	conversions := &config.ApiExtensions.ExtraConfig.AuthResolverWrapper
	*conversions = s.callWebhooksOutside(*conversions)
	controlPlane.Generic.AdmissionControl = admission.NewChainHandler(newEventNames(), controlPlane.Generic.AdmissionControl)

	itself, err := kubernetes.NewForConfig(controlPlane.Generic.LoopbackClientConfig)
	if err != nil {
		return err
	}
	s.itself = *itself

	inner := controlPlane.Generic.SecureServing
	if inner.ClientCA != nil {
		if s.clientCA, err = dynamiccertificates.NewStaticCAContent("client-ca", inner.ClientCA.CurrentCABundleContent()); err != nil {
			return err
		}
	}
	inner.Cert, inner.ClientCA, inner.SNICerts = nil, nil, nil
	for _, authority := range []*dynamiccertificates.CAContentProvider{&controlPlane.ClusterAuthenticationInfo.ClientCA, &controlPlane.ClusterAuthenticationInfo.RequestHeaderCA} {
		if *authority != nil {
			*authority = struct {
				dynamiccertificates.CAContentProvider
			}{*authority} // This hides its Run.
		}
	}
	config.Aggregator.GenericConfig.DisabledPostStartHooks.Insert("aggregator-reload-proxy-client-cert")
	return nil
}

// redirect gives loopback the requests of the clients that upstream has already made from connection. They share a cached transport.
func redirect(connection *rest.Config, loopback http.RoundTripper) error {
	bare := rest.AnonymousClientConfig(connection)
	bare.UserAgent = ""
	cached, err := rest.TransportFor(bare)
	if err != nil {
		return err
	}
	for {
		switch transport := cached.(type) {
		case *http.Transport:
			transport.RegisterProtocol("https", loopback)
			return nil
		case utilnet.RoundTripperWrapper:
			cached = transport.WrappedRoundTripper()
		default:
			return fmt.Errorf("upstream's loopback transport has changed to %T", cached)
		}
	}
}

// dialAggregated has the clock wait for replies, as the aggregator also calls when no outside request holds that.
func (s *APIServer) dialAggregated(ctx context.Context, network, address string) (net.Conn, error) {
	if serve := s.route(address); serve != nil {
		client, server := net.Pipe()
		go serve(server)
		return client, nil
	}
	return s.clock.RequestDialer(s.cluster)(ctx, network, address)
}

// Polling returns a handler for the clients of the inside, which lets outside requests in during a burst of theirs.
func (s *APIServer) Polling(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.clock.Poll()
		keepWatching(r)
		handler.ServeHTTP(w, r)
	})
}

// Serve takes outside requests until its result is called. The port opens only now, because an admission
// plugin may dial it before Configure has redirected its client, and that connection would stop the clock.
func (s *APIServer) Serve(handler http.Handler) (stop func(), err error) {
	var stopping chan struct{}
	var stopped <-chan struct{}
	s.clock.Call(func() {
		var serving *genericapiserver.SecureServingInfo
		if err = s.serving.ApplyTo(&serving); err != nil {
			return
		}
		serving.ClientCA, stopping = s.clientCA, make(chan struct{})
		stopped, _, err = serving.Serve(s.front(handler), 50*time.Millisecond, stopping)
	})
	return func() {
		s.clock.Call(func() {
			close(stopping)
			<-stopped
		})
	}, err
}
