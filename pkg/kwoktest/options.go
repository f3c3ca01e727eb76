package kwoktest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Option configures a cluster. Lists add up; for the rest, the last one wins.
type Option func(*settings)

type settings struct {
	nodes              *int
	version            string
	manifests          []string
	webhooks           []string
	runImages          []string
	withoutControllers bool
	virtualClock       bool
	flags              []string
}

// WithNodes gives the cluster n Ready nodes. By default it has none.
func WithNodes(n int) Option {
	return func(s *settings) { s.nodes = &n }
}

// WithVersion chooses the Kubernetes version, such as "1.35". An empty one
// leaves the choice to $KWOK_KUBE_VERSION, or else to kwokctl.
func WithVersion(version string) Option {
	return func(s *settings) { s.version = version }
}

// WithManifests applies files, directories of manifests or kustomizations, each taking effect before
// the next, and in an order that lets each object find what it needs. If one fails, so does the start.
func WithManifests(paths ...string) Option {
	return func(s *settings) { s.manifests = append(s.manifests, paths...) }
}

// WithChart installs a Helm chart, in order with [WithManifests]. The chart is a directory, an archive or an oci:// reference.
// Each setting is one of name=RELEASE, namespace=NAME, values=FILE, set=KEY=VALUE, set-string=KEY=VALUE, version=VERSION and repo=URL.
func WithChart(chart string, settings ...string) Option {
	return WithManifests(strings.Join(append([]string{chart}, settings...), ","))
}

// WithCRDs is [WithManifests] for the paths that hold CustomResourceDefinitions.
// They are Established, and their kinds served, by the time that the cluster is returned.
func WithCRDs(paths ...string) Option {
	return WithManifests(paths...)
}

// WithWebhooks lets the test answer the API server's calls to Services, each
// given as NAMESPACE/NAME and defined by the manifests. That covers admission
// and conversion webhooks and aggregated APIs. See [Cluster.Webhook].
func WithWebhooks(services ...string) Option {
	return func(s *settings) {
		for _, service := range services {
			if !slices.Contains(s.webhooks, service) {
				s.webhooks = append(s.webhooks, service)
			}
		}
	}
}

// WithRunImage really runs the containers whose image matches pattern, in which * stands for any text.
// source is a program, a directory, an archive or another image, or empty for the image itself.
// The first pattern that matches counts. It needs Linux with user namespaces.
func WithRunImage(pattern, source string) Option {
	if source != "" {
		pattern += "=" + source
	}
	return func(s *settings) { s.runImages = append(s.runImages, pattern) }
}

// WithoutControllers runs only etcd and the API server, as envtest does.
// Nothing then makes, schedules or starts pods, or collects garbage.
// As there, a pod needs no ServiceAccount.
func WithoutControllers() Option {
	return func(s *settings) { s.withoutControllers = true }
}

// WithVirtualClock gives the cluster a time of its own, which [Cluster.Advance] runs ahead.
func WithVirtualClock() Option {
	return func(s *settings) { s.virtualClock = true }
}

// WithFlags passes further arguments to `kwokctl run`, such as "--config", "cluster.yaml".
func WithFlags(args ...string) Option {
	return func(s *settings) { s.flags = append(s.flags, args...) }
}

func newSettings(options []Option) (settings, error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	for _, service := range s.webhooks {
		if parts := strings.Split(service, "/"); len(parts) != 2 || slices.Contains(parts, "") {
			return s, fmt.Errorf("WithWebhooks takes a Service as NAMESPACE/NAME, but got %q", service)
		}
	}
	return s, nil
}

func (s settings) runFlags() []string {
	var flags []string
	if s.nodes != nil {
		flags = append(flags, "--nodes="+strconv.Itoa(*s.nodes))
	}
	if s.version != "" {
		flags = append(flags, "--kube-version="+s.version)
	}
	for _, path := range s.manifests {
		flags = append(flags, "--apply="+path)
	}
	for _, rule := range s.runImages {
		flags = append(flags, "--run-image="+rule)
	}
	if s.virtualClock {
		flags = append(flags, "--clock=virtual")
	}
	if s.withoutControllers {
		flags = append(flags, "--disable=kube-controller-manager,kube-scheduler,kwok-controller",
			// No controller creates a new namespace's ServiceAccount, without which this plugin refuses pods.
			"--extra-args=kube-apiserver=disable-admission-plugins=ServiceAccount")
	}
	return append(flags, s.flags...)
}
