package load

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

const prometheusSite = "https://github.com/prometheus/prometheus/releases/download/{version}"

// resolvePrometheus leaves the program's whole reference in PrometheusBinary.
func (l *selected) resolvePrometheus() {
	o := l.Options
	if !slices.Contains(o.Components, componentname.Prometheus) {
		for _, own := range l.UserComponents {
			if own.Metric != nil || own.MetricsDiscovery != nil {
				l.warnUnlessRunning(own.Origin+": metric or metricsDiscovery", componentname.Prometheus)
			}
		}
		return
	}
	for _, field := range []string{"bindAddress", "kubeApiserverBindAddress"} {
		if ip, err := netip.ParseAddr(l.Fields[field].String()); err == nil && !ip.IsLoopback() && !ip.IsUnspecified() {
			l.Fail(l.Origin(field), fmt.Errorf("%s scrapes only loopback, which %s leaves out; give 0.0.0.0 or a loopback address", componentname.Prometheus, ip))
			return
		}
	}
	if o.PrometheusBinary == "" && o.PrometheusBinaryTar != "" {
		o.PrometheusBinary = o.PrometheusBinaryTar + "#prometheus"
	}
	if o.PrometheusBinary != "" {
		return
	}
	number := strings.TrimPrefix(cmp.Or(o.PrometheusVersion, config.DefaultPrometheusVersion), "v")
	o.PrometheusVersion = "v" + number
	site, query, _ := strings.Cut(cmp.Or(o.PrometheusBinaryPrefix, prometheusSite), "?")
	archive := strings.TrimRight(site, "/") + "/prometheus-" + number + ".{os}-{arch}.tar.gz"
	if query != "" {
		archive += "?" + query
	}
	o.PrometheusBinary = strings.NewReplacer("{version}", "v"+number, "{os}", runtime.GOOS, "{arch}", runtime.GOARCH).Replace(archive) + "#prometheus"
}

// resolveScrapes checks where one of the user's components asks to be scraped.
func (l *selected) resolveScrapes(c *v1alpha1.Component) error {
	if err := l.resolveScrape(c.Metric, "/metrics"); err != nil {
		return fmt.Errorf("metric: %w", err)
	}
	if err := l.resolveScrape(c.MetricsDiscovery, "/"); err != nil {
		return fmt.Errorf("metricsDiscovery: %w", err)
	}
	return nil
}

func (l *selected) resolveScrape(m *v1alpha1.ComponentMetric, defaultPath string) (err error) {
	if m == nil {
		return nil
	}
	m.Scheme, m.Path = cmp.Or(m.Scheme, "http"), cmp.Or(m.Path, defaultPath)
	host, port, _ := net.SplitHostPort(m.Host) // Both are empty after an error.
	number, _ := strconv.ParseUint(port, 10, 32)
	switch {
	case number == 0 || number > 65535 || (host != "localhost" && !net.ParseIP(host).IsLoopback()):
		return fmt.Errorf("%s scrapes only loopback: want a host such as 127.0.0.1:8080, found %q", componentname.Prometheus, m.Host)
	case m.Scheme != "http" && m.Scheme != "https":
		return fmt.Errorf("want the scheme http or https, found %q", m.Scheme)
	case !strings.HasPrefix(m.Path, "/"):
		return fmt.Errorf("want a path that begins with /, found %q", m.Path)
	case (m.CertPath == "") != (m.KeyPath == ""):
		return errors.New("give both certPath and keyPath, or neither")
	case m.CertPath == "":
		return nil
	}
	if m.CertPath, err = l.Absolute(m.CertPath); err == nil {
		m.KeyPath, err = l.Absolute(m.KeyPath)
	}
	return err
}
