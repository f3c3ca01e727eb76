package kwokcompat

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var errUnsupported = errors.New("this release does not support it")

// unsupportedOption is a setting of kwok that is known by name, so that it is refused and not ignored.
type unsupportedOption struct {
	field, flag, variable string
	// zero is "false" for a boolean and "0" for a number: a value that asks for nothing, and is accepted.
	zero string
}

// asksFor reports whether the text of a flag or variable turns the feature on.
func (u unsupportedOption) asksFor(text string) bool {
	if on, err := strconv.ParseBool(strings.ToLower(text)); err == nil && u.zero == "false" {
		return on
	}
	return text != "" && text != u.zero
}

// remedyFor says what to use in place of a field or a component. The first pattern that matches decides.
func remedyFor(name string) string {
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
	return "an add-on's manifests can go to --apply, and its program into `components` in --config"
}

func unsupportedComponents() []string {
	return []string{
		"jaeger", "dashboard", "dashboard-metrics-scraper",
		"scheduler-plugins", "kueue", "kueueviz", "kueueviz-backend", "kueueviz-frontend", "jobset", "lws", "descheduler",
		"node-readiness-controller",
	}
}

func unsupportedKinds() []string {
	return []string{"ResourcePatch"}
}

func unsupportedOptions() []unsupportedOption {
	return []unsupportedOption{
		// Versions, programs and images of the control plane and its clients.
		{field: "kectlVersion"},
		{field: "kwokBinaryPrefix", variable: "BINARY_PREFIX"},
		{field: "kwokImagePrefix", variable: "IMAGE_PREFIX"},
		{field: "etcdctlBinary"},
		{field: "etcdutlBinary"},
		{field: "kectlBinary"},

		// The kind runtime.
		{field: "kindVersion", variable: "KIND_VERSION"},
		{field: "kindBinary", flag: "kind-binary", variable: "KIND_BINARY"},
		{field: "kindBinaryPrefix", variable: "KIND_BINARY_PREFIX"},
		{field: "kindNodeImage", flag: "kind-node-image", variable: "KIND_NODE_IMAGE"},
		{field: "kindNodeImagePrefix", variable: "KIND_NODE_IMAGE_PREFIX"},

		// Add-ons.
		{field: "metricsServerPort", zero: "0"},
		{field: "metricsServerManifests", variable: "METRICS_SERVER_MANIFESTS"},
		{field: "metricsServerVersion", variable: "METRICS_SERVER_VERSION"},
		{field: "metricsServerBinary", flag: "metrics-server-binary", variable: "METRICS_SERVER_BINARY"},
		{field: "metricsServerBinaryPrefix", variable: "METRICS_SERVER_BINARY_PREFIX"},
		{field: "metricsServerImage", flag: "metrics-server-image", variable: "METRICS_SERVER_IMAGE"},
		{field: "metricsServerImagePrefix", variable: "METRICS_SERVER_IMAGE_PREFIX"},
		{field: "jaegerPort", flag: "jaeger-port", variable: "JAEGER_PORT", zero: "0"},
		{field: "jaegerBinaryTar", flag: "jaeger-binary-tar", variable: "JAEGER_BINARY_TAR"},
		{field: "jaegerVersion", variable: "JAEGER_VERSION"},
		{field: "jaegerBinary", flag: "jaeger-binary", variable: "JAEGER_BINARY"},
		{field: "jaegerBinaryPrefix", variable: "JAEGER_BINARY_PREFIX"},
		{field: "jaegerImage", flag: "jaeger-image", variable: "JAEGER_IMAGE"},
		{field: "jaegerImagePrefix", variable: "JAEGER_IMAGE_PREFIX"},
		{field: "jaegerOtlpGrpcPort", zero: "0"},
		{field: "dashboardPort", flag: "dashboard-port", zero: "0"},
		{field: "dashboardImage", flag: "dashboard-image", variable: "DASHBOARD_IMAGE"},
		{field: "dashboardVersion", variable: "DASHBOARD_VERSION"},
		{field: "dashboardImagePrefix", variable: "DASHBOARD_IMAGE_PREFIX"},
		{field: "dashboardMetricsScraperVersion", variable: "DASHBOARD_METRICS_SCRAPER_VERSION"},
		{field: "dashboardMetricsScraperImage", variable: "DASHBOARD_METRICS_SCRAPER_IMAGE"},
		{field: "kueuevizPort", flag: "kueueviz-port", zero: "0"},
		{field: "kueuevizFrontendImage", variable: "KUEUEVIZ_FRONTEND_IMAGE"},
		{field: "kueuevizBackendImage", variable: "KUEUEVIZ_BACKEND_IMAGE"},
		{field: "schedulerPluginsVersion", variable: "SCHEDULER_PLUGINS_VERSION"},
		{field: "schedulerPluginsImagePrefix", variable: "SCHEDULER_PLUGINS_IMAGE_PREFIX"},
		{field: "schedulerPluginsControllerImage", variable: "SCHEDULER_PLUGINS_CONTROLLER_IMAGE"},
		{field: "schedulerPluginsSchedulerImage", variable: "SCHEDULER_PLUGINS_SCHEDULER_IMAGE"},
		{field: "schedulerPluginsManifests", variable: "SCHEDULER_PLUGINS_MANIFESTS"},
		{field: "kueueVersion", variable: "KUEUE_VERSION"},
		{field: "kueueImagePrefix", variable: "KUEUE_IMAGE_PREFIX"},
		{field: "kueueImage", variable: "KUEUE_IMAGE"},
		{field: "kueueManifests", variable: "KUEUE_MANIFESTS"},
		{field: "jobsetVersion", variable: "JOBSET_VERSION"},
		{field: "jobsetImagePrefix", variable: "JOBSET_IMAGE_PREFIX"},
		{field: "jobsetImage", variable: "JOBSET_IMAGE"},
		{field: "jobsetManifests", variable: "JOBSET_MANIFESTS"},
		{field: "lwsVersion", variable: "LWS_VERSION"},
		{field: "lwsImagePrefix", variable: "LWS_IMAGE_PREFIX"},
		{field: "lwsImage", variable: "LWS_IMAGE"},
		{field: "lwsManifests", variable: "LWS_MANIFESTS"},
		{field: "deschedulerVersion", variable: "DESCHEDULER_VERSION"},
		{field: "deschedulerImagePrefix", variable: "DESCHEDULER_IMAGE_PREFIX"},
		{field: "deschedulerImage", variable: "DESCHEDULER_IMAGE"},
		{field: "deschedulerManifests", variable: "DESCHEDULER_MANIFESTS"},
		{field: "nodeReadinessControllerVersion", variable: "NODE_READINESS_VERSION"},
		{field: "nodeReadinessControllerImagePrefix", variable: "NODE_READINESS_IMAGE_PREFIX"},
		{field: "nodeReadinessControllerImage", variable: "NODE_READINESS_IMAGE"},
		{field: "nodeReadinessControllerManifests", variable: "NODE_READINESS_MANIFESTS"},
	}
}
