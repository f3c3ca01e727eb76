package sharedcache

import (
	"errors"
	"io"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/base/inprocess"
)

// NewClient returns a client for informers. Its watches of shared resources yield
// objects that others read too, and that have no managed fields.
// With a server in another process, it is an ordinary client.
func NewClient(config *rest.Config) (*kubernetes.Clientset, error) {
	client, err := kubernetes.NewForConfig(config)
	server, local := config.Transport.(*inprocess.Transport)
	if err != nil || !local {
		return client, err
	}
	config = rest.CopyConfig(config)
	config.Transport = directWatchTransport{server}
	// Generated clients take no decoder from their configuration.
	return client, errors.Join(
		rebuild(client.CoreV1().(*coreclient.CoreV1Client), coreclient.New, config, "/api"),
		rebuild(client.AppsV1().(*appsclient.AppsV1Client), appsclient.New, config, "/apis"),
		rebuild(client.CoordinationV1().(*coordinationclient.CoordinationV1Client), coordinationclient.New, config, "/apis"),
	)
}

func rebuild[T any, Client interface {
	*T
	RESTClient() rest.Interface
}](group Client, build func(rest.Interface) Client, config *rest.Config, root string) error {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	host, err := url.Parse(config.Host)
	if err != nil {
		return err
	}
	version := group.RESTClient().APIVersion()
	client, err := rest.NewRESTClient(host, rest.DefaultVersionedAPIPath(root, version), rest.ClientContentConfig{
		AcceptContentTypes: config.AcceptContentTypes, ContentType: config.ContentType, GroupVersion: version,
		Negotiator: negotiator{runtime.NewClientNegotiator(scheme.Codecs.WithoutConversion(), version)},
	}, group.RESTClient().GetRateLimiter(), &http.Client{Transport: transport})
	if err != nil {
		return err
	}
	*group = *build(client)
	return nil
}

// negotiator is client-go's, and also reads a directWatch.
type negotiator struct{ runtime.ClientNegotiator }

func (n negotiator) StreamDecoder(mediaType string, parameters map[string]string) (runtime.Decoder, runtime.Serializer, runtime.Framer, error) {
	if mediaType != directWatchMediaType {
		return n.ClientNegotiator.StreamDecoder(mediaType, parameters)
	}
	events := &stream{}
	return objectDecoder{events}, eventDecoder{stream: events}, events, nil
}

// stream takes one watch through client-go's three steps for an event, with no
// bytes: reading a frame, decoding the event in it, and decoding that one's object.
type stream struct {
	runtime.Framer // for its writing half, which no client uses
	*directWatch
	current watch.Event
}

func (s *stream) NewFrameReader(body io.ReadCloser) io.ReadCloser {
	s.directWatch = body.(*directWatch)
	return s
}

func (s *stream) Read([]byte) (int, error) {
	var open bool
	if s.current, open = <-s.events; !open {
		return 0, io.EOF
	}
	return 0, nil
}

type eventDecoder struct {
	runtime.Encoder // likewise
	stream          *stream
}

func (d eventDecoder) Decode(_ []byte, _ *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	into.(*metav1.WatchEvent).Type = string(d.stream.current.Type)
	return into, nil, nil
}

type objectDecoder struct{ stream *stream }

func (d objectDecoder) Decode([]byte, *schema.GroupVersionKind, runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	object, err := d.stream.resource.forInformer(d.stream.current)
	return object, nil, err
}
