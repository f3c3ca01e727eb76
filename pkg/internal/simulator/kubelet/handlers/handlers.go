// Package handlers builds the simulator's HTTP handlers, for both kwok and a
// cluster's daemon. Each of those adds its own listeners and authentication.
package handlers

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/metricsapi"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/scrape"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// Set holds handlers that share one client, and one meter so that they report the same usage.
type Set struct {
	Cluster             kubelet.Connect
	Kubelet, MetricsAPI http.Handler
	Scrapes             scrape.Server
}

// New calls connect at the first request, so the API server need not be running yet.
// It fills in the Connect and Meter of scrapes. now gives the cluster's time.
func New(connect func() (*rest.Config, error), now func() time.Time, settings simconfig.Settings, streams kubelet.Options, scrapes scrape.Server, logger *slog.Logger) Set {
	cluster := sync.OnceValues(func() (*kubelet.Cluster, error) {
		connection, err := connect()
		if err != nil {
			return nil, err
		}
		cluster, err := kubelet.NewCluster(connection, settings, now)
		if err != nil {
			return nil, err
		}
		cluster.Containers = streams.Containers
		return cluster, nil
	})
	scrapes.Connect, scrapes.Meter = cluster, usage.NewMeter(settings.Kwok, now, logger)
	return Set{Cluster: cluster, Kubelet: kubelet.NewHandler(cluster, streams), MetricsAPI: metricsapi.NewHandler(cluster, scrapes.Meter), Scrapes: scrapes}
}
