package kwok

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokconfig"
)

type spanSink struct {
	collector.UnimplementedTraceServiceServer
	batches chan string
}

func (s spanSink) Export(_ context.Context, batch *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.batches <- batch.String()
	return &collector.ExportTraceServiceResponse{}, nil
}

func TestSpansReachTheCollector(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.NoError(t, err)
	sink, receiver := spanSink{batches: make(chan string, 8)}, grpc.NewServer()
	collector.RegisterTraceServiceServer(receiver, sink)
	go func() { _ = receiver.Serve(listener) }()
	defer receiver.Stop()
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer api.Close()

	p := &program{logger: slog.New(slog.DiscardHandler), settings: &kwokconfig.Config{
		Tracing: v1alpha1.Tracing{Endpoint: listener.Addr().String(), SamplingRatePerMillion: 1_000_000},
	}}
	connection := &rest.Config{Host: api.URL}
	flush, err := p.trace(t.Context(), connection)
	testutil.NoError(t, err)
	testutil.NoError(t, kubernetes.NewForConfigOrDie(connection).CoreV1().RESTClient().Get().Resource("nodes").Do(t.Context()).Error())
	flush()
	select {
	case batch := <-sink.batches:
		if !strings.Contains(batch, "kwok-controller") || !strings.Contains(batch, "/api/v1/nodes") {
			t.Errorf("got %s", batch)
		}
	default:
		t.Error("no span came")
	}
}
