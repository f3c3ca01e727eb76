// Package kwokcompat holds what we know about kubernetes-sigs/kwok's configuration: the settings that are refused
// here, the defaults that it writes into files, and the settings that map to options of ours.
package kwokcompat

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// ErrUnsupported is the error for a feature of kwok that this release lacks.
var ErrUnsupported = errors.New("this release does not support it")

// UnsupportedOption is an option of kwok that this release lacks. It is listed so that it is refused, not silently ignored.
type UnsupportedOption struct {
	Field, Flag, Variable string
	// Zero is "false" for a boolean and "0" for a number: a value that asks for nothing, and is accepted.
	Zero string
}

// AsksFor reports whether the text of a flag or variable turns the feature on.
func (u UnsupportedOption) AsksFor(text string) bool {
	if on, err := strconv.ParseBool(strings.ToLower(text)); err == nil && u.Zero == "false" {
		return on
	}
	return text != "" && text != u.Zero
}

// RemedyFor says what to use in place of a field or a component. The first pattern that matches decides.
func RemedyFor(name string) string {
	for _, r := range []struct{ names, text string }{
		{`^kwok`, "the simulator is part of kwokctl; to run another, name it with --kwok-controller-binary or --kwok-controller-image"},
		{`^metricsServer`, "the metrics API is built in"},
		{`^kind`, "the default runtime needs no kind"},
		{`^(etcd[cu]tl|kectl|kubectl)`, "`kwokctl kubectl` and `kwokctl etcdctl` are built in"},
		{`^(dashboard|kueueviz)`, "`kwokctl report` shows a cluster"},
		{`^jaeger`, "a collector can run as an entry of `components` in --config"},
	} {
		if regexp.MustCompile(r.names).MatchString(name) {
			return r.text
		}
	}
	return "an add-on's manifests can go to --apply, and its image to --run-image"
}

// UnsupportedComponents lists kwok's components that this release lacks.
func UnsupportedComponents() []string {
	return []string{
		"jaeger", "dashboard", "dashboard-metrics-scraper",
		"kueueviz", "kueueviz-backend", "kueueviz-frontend",
	}
}

// UnsupportedOptions lists them all.
func UnsupportedOptions() []UnsupportedOption {
	return []UnsupportedOption{
		// Versions, programs and images of the control plane and its clients.
		{Field: "kectlVersion"},
		{Field: "kwokBinaryPrefix", Variable: "BINARY_PREFIX"},
		{Field: "kwokImagePrefix", Variable: "IMAGE_PREFIX"},
		{Field: "etcdctlBinary"},
		{Field: "etcdutlBinary"},
		{Field: "kectlBinary"},

		// The kind runtime.
		{Field: "kindVersion", Variable: "KIND_VERSION"},
		{Field: "kindBinary", Flag: "kind-binary", Variable: "KIND_BINARY"},
		{Field: "kindBinaryPrefix", Variable: "KIND_BINARY_PREFIX"},
		{Field: "kindNodeImage", Flag: "kind-node-image", Variable: "KIND_NODE_IMAGE"},
		{Field: "kindNodeImagePrefix", Variable: "KIND_NODE_IMAGE_PREFIX"},

		// Add-ons.
		{Field: "metricsServerPort", Zero: "0"},
		{Field: "metricsServerManifests", Variable: "METRICS_SERVER_MANIFESTS"},
		{Field: "metricsServerVersion", Variable: "METRICS_SERVER_VERSION"},
		{Field: "metricsServerBinary", Flag: "metrics-server-binary", Variable: "METRICS_SERVER_BINARY"},
		{Field: "metricsServerBinaryPrefix", Variable: "METRICS_SERVER_BINARY_PREFIX"},
		{Field: "metricsServerImage", Flag: "metrics-server-image", Variable: "METRICS_SERVER_IMAGE"},
		{Field: "metricsServerImagePrefix", Variable: "METRICS_SERVER_IMAGE_PREFIX"},
		{Field: "jaegerPort", Flag: "jaeger-port", Variable: "JAEGER_PORT", Zero: "0"},
		{Field: "jaegerBinaryTar", Flag: "jaeger-binary-tar", Variable: "JAEGER_BINARY_TAR"},
		{Field: "jaegerVersion", Variable: "JAEGER_VERSION"},
		{Field: "jaegerBinary", Flag: "jaeger-binary", Variable: "JAEGER_BINARY"},
		{Field: "jaegerBinaryPrefix", Variable: "JAEGER_BINARY_PREFIX"},
		{Field: "jaegerImage", Flag: "jaeger-image", Variable: "JAEGER_IMAGE"},
		{Field: "jaegerImagePrefix", Variable: "JAEGER_IMAGE_PREFIX"},
		{Field: "jaegerOtlpGrpcPort", Zero: "0"},
		{Field: "dashboardPort", Flag: "dashboard-port", Zero: "0"},
		{Field: "dashboardImage", Flag: "dashboard-image", Variable: "DASHBOARD_IMAGE"},
		{Field: "dashboardVersion", Variable: "DASHBOARD_VERSION"},
		{Field: "dashboardImagePrefix", Variable: "DASHBOARD_IMAGE_PREFIX"},
		{Field: "dashboardMetricsScraperVersion", Variable: "DASHBOARD_METRICS_SCRAPER_VERSION"},
		{Field: "dashboardMetricsScraperImage", Variable: "DASHBOARD_METRICS_SCRAPER_IMAGE"},
		{Field: "kueuevizPort", Flag: "kueueviz-port", Zero: "0"},
		{Field: "kueuevizFrontendImage", Variable: "KUEUEVIZ_FRONTEND_IMAGE"},
		{Field: "kueuevizBackendImage", Variable: "KUEUEVIZ_BACKEND_IMAGE"},
	}
}
