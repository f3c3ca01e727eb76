package kwok

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	"k8s.io/client-go/rest"
	"k8s.io/component-base/tracing"
	tracingv1 "k8s.io/component-base/tracing/api/v1"
)

// trace gives each request to the API server a span, if a collector is named. flush sends the last of them.
func (p *program) trace(ctx context.Context, connection *rest.Config) (flush func(), err error) {
	wanted := p.settings.Tracing
	if wanted.Endpoint == "" {
		return func() {}, nil
	}
	provider, err := tracing.NewProvider(ctx,
		&tracingv1.TracingConfiguration{Endpoint: &wanted.Endpoint, SamplingRatePerMillion: &wanted.SamplingRatePerMillion},
		nil, []resource.Option{resource.WithAttributes(attribute.String("service.name", "kwok-controller"))})
	if err != nil {
		return nil, fmt.Errorf("set up tracing: %w", err)
	}
	connection.Wrap(tracing.WrapperFor(provider))
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			p.logger.Warn("The last spans are lost", "err", err)
		}
	}, nil
}
