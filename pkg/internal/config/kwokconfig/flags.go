package kwokconfig

import (
	"cmp"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

const (
	tracingEndpointFlag = "tracing-endpoint"
	tracingRateFlag     = "tracing-sampling-rate-per-million"
)

// controllerOptions are the fields of v1alpha1.KwokOptions that have a flag.
func controllerOptions() []config.Option {
	const deprecated = "a selector of the nodes to manage"
	return []config.Option{
		{Field: "manageAllNodes", Flag: "manage-all-nodes", Help: "Manage every node; never use it in a cluster that has real ones"},
		{Field: "manageSingleNode", Flag: "manage-single-node", Help: "Manage only the node of this `name`"},
		{Field: "manageNodesWithAnnotationSelector", Flag: "manage-nodes-with-annotation-selector",
			Help: "Manage the nodes whose annotations match this `selector`, as in kwok.x-k8s.io/node=fake"},
		{Field: "manageNodesWithLabelSelector", Flag: "manage-nodes-with-label-selector",
			Help: "Manage the nodes whose labels match this `selector`; with both selectors, a node must match both"},
		{Field: "disregardStatusWithAnnotationSelector", Flag: "disregard-status-with-annotation-selector", Replacement: deprecated},
		{Field: "disregardStatusWithLabelSelector", Flag: "disregard-status-with-label-selector", Replacement: deprecated},
		{Field: "cidr", Flag: "cidr", Default: "10.0.0.0/9",
			Help: "Address `range` of pods on nodes that have no podCIDR; or an IPv4 and an IPv6 range, with a comma between"},
		{Field: "nodeIP", Flag: "node-ip", Help: "The `address` that nodes publish, at which the API server reaches this program (default: a synthetic one for each node)"},
		{Field: "nodeName", Flag: "node-name", Help: "The host `name` that nodes publish"},
		{Field: "nodePort", Flag: "node-port", Help: "The kubelet `port` that nodes publish; without --server-address, it is served on every interface"},
		{Field: "serverAddress", Flag: "server-address", Help: "Serve health, metrics and the kubelet API on this `host:port`"},
		{Field: "tlsCertFile", Flag: "tls-cert-file", Help: "The `file` of the server's certificate (default: one that is made at each start)"},
		{Field: "tlsPrivateKeyFile", Flag: "tls-private-key-file", Help: "The `file` of that certificate's key"},
		{Field: "nodeLeaseDurationSeconds", Flag: "node-lease-duration-seconds", Help: "The `seconds` that a node's Lease lasts; 0 turns leases off"},
		{Field: "enableCRDs", Flag: "enable-crds", Help: "The `kinds` of kwok, such as Stage, to read from the API instead of files"},
	}
}

// sharedOptions are those of create cluster that the program kwok takes as flags.
func sharedOptions() []config.Option {
	var shared []config.Option
	for _, o := range config.Options() {
		if o.InKwok {
			o.Default, o.Help = cmp.Or(o.KwokDefault, o.Default), cmp.Or(o.KwokHelp, o.Help)
			o.Group = "" // The program has too few flags to group them.
			shared = append(shared, o)
		}
	}
	return shared
}

// AddFlags adds the option flags to fs. Load parses their values.
func AddFlags(fs *pflag.FlagSet) *config.Flags {
	flags := &config.Flags{}
	flags.Add(fs, config.FieldsOf(&v1alpha1.KwokOptions{}), controllerOptions()...)
	flags.Add(fs, config.FieldsOf(&v1alpha1.KwokctlOptions{}), sharedOptions()...)
	flags.Add(fs, nil,
		config.Option{Flag: tracingEndpointFlag, Help: "Send spans to the OTLP collector at this `host:port`, by gRPC without TLS"},
		config.Option{Flag: tracingRateFlag, Help: "The `number` of requests in a million that are traced"})
	return flags
}

func (l *loader) readFlags(flags *config.Flags, s *Config) {
	fields := config.FieldsOf(&l.Controller)
	for _, o := range controllerOptions() {
		texts := flags.Given(o.Flag)
		if len(texts) > 0 {
			l.ControllerSources[o.Field] = "flag --" + o.Flag
			if err := config.SetText(fields[o.Field], texts...); err != nil {
				l.Fail("flag --"+o.Flag, err)
			}
		}
		if o.Default != "" && fields[o.Field].IsZero() {
			fields[o.Field].SetString(o.Default)
			l.ControllerSources[o.Field] = "the default of --" + o.Flag
		}
	}
	for _, o := range sharedOptions() {
		l.SetDefault(o)
		if texts := flags.Given(o.Flag); len(texts) > 0 {
			l.Set(o, "flag --"+o.Flag, texts...)
		}
	}
	for _, text := range flags.Given(tracingEndpointFlag) {
		s.Tracing.Endpoint = text
	}
	for _, text := range flags.Given(tracingRateFlag) {
		rate, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			rate = -1 // The check of its range reports it.
		}
		s.Tracing.SamplingRatePerMillion = int32(rate)
	}
}
