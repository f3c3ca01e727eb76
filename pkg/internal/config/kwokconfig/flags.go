package kwokconfig

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
)

const (
	tracingEndpointFlag = "tracing-endpoint"
	tracingRateFlag     = "tracing-sampling-rate-per-million"
)

// StandaloneFlags holds what the user gave to the option flags of the program kwok.
type StandaloneFlags struct{ Flags }

// controllerOptions are the fields of v1alpha1.KwokOptions that have a flag.
func controllerOptions() []option {
	const deprecated = "a selector of the nodes to manage"
	return []option{
		{field: "manageAllNodes", flag: "manage-all-nodes", help: "Manage every node; never use it in a cluster that has real ones"},
		{field: "manageSingleNode", flag: "manage-single-node", help: "Manage only the node of this `name`"},
		{field: "manageNodesWithAnnotationSelector", flag: "manage-nodes-with-annotation-selector",
			help: "Manage the nodes whose annotations match this `selector`, as in kwok.x-k8s.io/node=fake"},
		{field: "manageNodesWithLabelSelector", flag: "manage-nodes-with-label-selector",
			help: "Manage the nodes whose labels match this `selector`; with both selectors, a node must match both"},
		{field: "disregardStatusWithAnnotationSelector", flag: "disregard-status-with-annotation-selector", replacement: deprecated},
		{field: "disregardStatusWithLabelSelector", flag: "disregard-status-with-label-selector", replacement: deprecated},
		{field: "cidr", flag: "cidr", byDefault: "10.0.0.0/9",
			help: "Address `range` of pods on nodes that have no podCIDR; or an IPv4 and an IPv6 range, with a comma between"},
		{field: "nodeIP", flag: "node-ip", help: "The `address` that nodes publish, at which the API server reaches this program (default: a made-up one for each node)"},
		{field: "nodeName", flag: "node-name", help: "The host `name` that nodes publish"},
		{field: "nodePort", flag: "node-port", help: "The kubelet `port` that nodes publish; without --server-address, it is served on every interface"},
		{field: "serverAddress", flag: "server-address", help: "Serve health, metrics and the kubelet API on this `host:port`"},
		{field: "tlsCertFile", flag: "tls-cert-file", help: "The `file` of the server's certificate (default: one that is made at each start)"},
		{field: "tlsPrivateKeyFile", flag: "tls-private-key-file", help: "The `file` of that certificate's key"},
		{field: "nodeLeaseDurationSeconds", flag: "node-lease-duration-seconds", help: "The `seconds` that a node's Lease lasts; 0 turns leases off"},
		{field: "enableCRDs", flag: "enable-crds", help: "The `kinds` of kwok, such as Stage, to read from the API instead of files"},
	}
}

// sharedOptions are those of create cluster that the program kwok takes as flags.
func sharedOptions() []option {
	fields := []string{
		"nodeStatusPeriod", "followCommands", "checkReferences", "podEvents", "podSeed", "stages", "allowVersionSkew",
		"simulateVolumes", "simulateLoadBalancers", "simulateMetrics", "simulateLogs", "forwardAllow", "nodeCIDR",
	}
	shared := slices.DeleteFunc(options(), func(o option) bool { return !slices.Contains(fields, o.field) })
	for i := range shared {
		switch o := &shared[i]; o.field {
		case "simulateVolumes", "simulateLoadBalancers", "simulateMetrics":
			o.byDefault = "false" // They reach beyond the managed nodes.
		case "allowVersionSkew":
			o.help = "Let a fleet have a kubelet version that breaks the skew policy"
		case "forwardAllow":
			o.help = "IP address, range or name of a `host` that a PortForward from the API may name besides loopback; repeatable"
		case "nodeCIDR":
			o.help = "Address `range` of nodes without --node-ip, in the form of --cidr"
		}
	}
	return shared
}

// AddStandaloneFlags adds the option flags to fs. LoadStandalone parses their values.
func AddStandaloneFlags(fs *pflag.FlagSet) *StandaloneFlags {
	flags := &StandaloneFlags{Flags{values: map[string]*flagValue{}}}
	add := func(options []option, fields map[string]reflect.Value) {
		for _, o := range options {
			flags.add(fs, o.flag, o.byDefault, o.help, valueType(fields[o.field]).Kind() == reflect.Bool).Hidden = o.replacement != ""
		}
	}
	add(controllerOptions(), kwokFieldsOf(&v1alpha1.KwokOptions{}))
	add(sharedOptions(), fieldsOf(&v1alpha1.KwokctlOptions{}))
	flags.add(fs, tracingEndpointFlag, "", "Send spans to the OTLP collector at this `host:port`, by gRPC without TLS", false)
	flags.add(fs, tracingRateFlag, "", "The `number` of requests in a million that are traced", false)
	return flags
}

func (l *loader) readStandaloneFlags(flags *StandaloneFlags, s *Standalone) {
	fields := kwokFieldsOf(&l.controller)
	for _, o := range controllerOptions() {
		texts := flags.given(o.flag)
		if len(texts) > 0 {
			l.controllerSources[o.field] = "flag --" + o.flag
			if err := setText(fields[o.field], texts...); err != nil {
				l.fail("flag --"+o.flag, err)
			}
		}
		if o.byDefault != "" && fields[o.field].IsZero() {
			fields[o.field].SetString(o.byDefault)
			l.controllerSources[o.field] = "the default of --" + o.flag
		}
	}
	for _, o := range sharedOptions() {
		l.setDefault(o)
		if texts := flags.given(o.flag); len(texts) > 0 {
			l.set(o, "flag --"+o.flag, texts...)
		}
	}
	for _, text := range flags.given(tracingEndpointFlag) {
		s.Tracing.Endpoint = text
	}
	for _, text := range flags.given(tracingRateFlag) {
		rate, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			rate = -1 // The check of its range reports it.
		}
		s.Tracing.SamplingRatePerMillion = int32(rate)
	}
}
