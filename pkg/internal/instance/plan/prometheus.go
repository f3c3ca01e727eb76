package plan

import (
	"cmp"
	"fmt"
	"net"
	"net/url"

	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
)

const (
	// prometheusHost does not follow bindAddress, as that listener asks for no credentials.
	prometheusHost = "127.0.0.1"
	scrapeInterval = "15s"
	// loopbackTargets is anchored by Prometheus.
	loopbackTargets = `(localhost|127(\.[0-9]{1,3}){3}|\[::1\]):[0-9]+`
)

// PrometheusListener is where Prometheus listens. Its port is 0 if the daemon is to choose one.
func PrometheusListener(cluster *v1alpha1.KwokctlConfiguration) string {
	return builder{cluster: cluster, ports: Ports{Prometheus: cluster.Options.PrometheusPort}}.prometheusListener()
}

func (b builder) prometheusListener() string {
	if address, moved := b.extraArgs(componentname.Prometheus).last("web.listen-address"); moved {
		return address
	}
	return ports.Address(prometheusHost, b.ports.Prometheus)
}

// prometheusAddress is where this machine reaches Prometheus.
func (b builder) prometheusAddress() (string, error) {
	host, port, err := net.SplitHostPort(b.prometheusListener())
	if err != nil {
		return "", fmt.Errorf("web.listen-address: %w; give HOST:PORT", err)
	}
	return net.JoinHostPort(ports.DialHost(cmp.Or(host, prometheusHost)), port), nil
}

func (b builder) prometheus() (Component, error) {
	args := defaults{
		"config.file":        b.dir.PrometheusConfig(),
		"storage.tsdb.path":  b.dir.PrometheusData(),
		"web.listen-address": b.prometheusListener(),
		// By default, any page in a browser on this machine may read the answers.
		"web.cors.origin": "^$",
	}
	extra := b.extraArgs(componentname.Prometheus)
	for _, argument := range extra {
		delete(args, argument.Key) // Prometheus refuses a repeated flag.
	}
	address, err := b.prometheusAddress()
	component := Component{
		Args:        args.with(extra).render(),
		WaitsFor:    []string{componentname.KubeApiserver},
		Probe:       Probe{URL: "http://" + address + "/-/ready", Pair: pki.Admin, Authority: pki.CA},
		ChildReason: "serves http://" + address,
	}
	// These may put its endpoints behind a path prefix, TLS or a password.
	if extra.has("web.config.file", "web.external-url", "web.route-prefix") {
		component.Probe, component.ChildReason = Probe{URL: "tcp://" + address}, "listens on "+address
	}
	return component, err
}

// These are the parts of Prometheus' configuration file that we write.
type (
	scrapeJob struct {
		Name string `json:"job_name"`
		scrapeClient
		Scheme    string            `json:"scheme,omitempty"`
		Path      string            `json:"metrics_path,omitempty"`
		Static    []scrapeTargets   `json:"static_configs,omitempty"`
		Discovery []scrapeDiscovery `json:"http_sd_configs,omitempty"`
		Relabel   []scrapeRelabel   `json:"relabel_configs"`
	}
	scrapeClient struct {
		TLS             scrapeTLS `json:"tls_config,omitzero"`
		FollowRedirects bool      `json:"follow_redirects"`
	}
	scrapeTLS struct {
		CA         string `json:"ca_file,omitempty"`
		Cert       string `json:"cert_file,omitempty"`
		Key        string `json:"key_file,omitempty"`
		SkipVerify bool   `json:"insecure_skip_verify,omitempty"`
	}
	scrapeTargets struct {
		Targets []string `json:"targets"`
	}
	scrapeDiscovery struct {
		URL string `json:"url"`
		scrapeClient
		Refresh string `json:"refresh_interval"`
	}
	scrapeRelabel struct {
		Sources []string `json:"source_labels"`
		Regex   string   `json:"regex"`
		Action  string   `json:"action"`
	}
)

// newJob drops every target that is not on loopback, as a discovery endpoint may name any.
func newJob(name string, tls scrapeTLS) scrapeJob {
	return scrapeJob{
		Name: name, scrapeClient: scrapeClient{TLS: tls},
		Relabel: []scrapeRelabel{{Sources: []string{"__address__"}, Regex: loopbackTargets, Action: "keep"}},
	}
}

func staticJob(name string, at url.URL, tls scrapeTLS) scrapeJob {
	job := newJob(name, tls)
	job.Scheme, job.Path, job.Static = at.Scheme, at.Path, []scrapeTargets{{Targets: []string{at.Host}}}
	return job
}

func discoveryJob(name string, at url.URL, tls scrapeTLS) scrapeJob {
	job := newJob(name+"-metrics-discovery", tls)
	job.Discovery = []scrapeDiscovery{{URL: at.String(), scrapeClient: job.scrapeClient, Refresh: scrapeInterval}}
	return job
}

// prometheusConfig has a job for each component that serves metrics.
func (b builder) prometheusConfig(components []Component) (File, error) {
	var jobs []scrapeJob
	for _, component := range components {
		probe := component.Probe
		if component.Name == componentname.KwokController {
			probe = Probe{URL: "https://" + b.scrapes().Target, Pair: pki.Internal, Authority: pki.InternalCA}
		}
		// Each built-in component serves metrics beside its health check.
		at, err := url.Parse(probe.URL)
		if err != nil {
			return File{}, err
		}
		// On a virtual clock these two stay embedded, where they have no port.
		hasNoPort := component.ChildReason == "" && (component.Name == componentname.KubeControllerManager || component.Name == componentname.KubeScheduler)
		if probe.Pair == "" || hasNoPort {
			continue
		}
		var tls scrapeTLS
		if at.Scheme == "https" {
			tls = scrapeTLS{CA: b.pki.Cert(probe.Authority), Cert: b.pki.Cert(probe.Pair), Key: b.pki.Key(probe.Pair)}
		}
		jobs = append(jobs, staticJob(component.Name, url.URL{Scheme: at.Scheme, Host: at.Host, Path: "/metrics"}, tls))
		if component.Name == componentname.KwokController {
			jobs = append(jobs, discoveryJob(component.Name, url.URL{Scheme: at.Scheme, Host: at.Host, Path: "/discovery/prometheus"}, tls))
		}
	}
	for _, own := range b.cluster.Components {
		if own.Metric != nil {
			at, tls := userEndpoint(own.Metric)
			jobs = append(jobs, staticJob(own.Name, at, tls))
		}
		if own.MetricsDiscovery != nil {
			at, tls := userEndpoint(own.MetricsDiscovery)
			jobs = append(jobs, discoveryJob(own.Name, at, tls))
		}
	}
	content, err := yaml.Marshal(struct {
		Global map[string]string `json:"global"`
		Jobs   []scrapeJob       `json:"scrape_configs"`
	}{map[string]string{"scrape_interval": scrapeInterval}, jobs})
	return File{Path: b.dir.PrometheusConfig(), Content: content}, err
}

func userEndpoint(m *v1alpha1.ComponentMetric) (url.URL, scrapeTLS) {
	return url.URL{Scheme: m.Scheme, Host: m.Host, Path: m.Path}, scrapeTLS{Cert: m.CertPath, Key: m.KeyPath, SkipVerify: m.InsecureSkipVerify}
}
