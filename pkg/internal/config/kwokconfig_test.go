package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokconfig"
)

const kwokHeader = "kind: KwokConfiguration\n"

func (in input) loadKwok(t *testing.T) (*kwokconfig.Config, error) {
	t.Helper()
	enterTempDir(t)
	sources := config.Sources{DefaultFile: "kwok.yaml", Getenv: func(name string) string { return in.env[name] }}
	write(t, sources.DefaultFile, in.defaultFile)
	for i, text := range in.files {
		sources.Paths = append(sources.Paths, fmt.Sprintf("%c.yaml", 'a'+i))
		write(t, sources.Paths[i], text)
	}
	fs := pflag.NewFlagSet("kwok", pflag.ContinueOnError)
	flags := kwokconfig.AddFlags(fs)
	if err := fs.Parse(strings.Fields(in.flags)); err != nil {
		t.Fatal(err)
	}
	return kwokconfig.Load(sources, flags)
}

func TestKwokProgramPrecedence(t *testing.T) {
	s, err := input{
		defaultFile: kwokHeader + "options: {manageAllNodes: true, nodeName: first, nodePort: 1}\n---\nkind: KwokctlConfiguration\n---\nkind: NodeFleet\n",
		files: []string{
			kwokHeader + "options: {nodeName: second, nodePort: 2, cidr: 10.1.0.1/24}\ntracing: {endpoint: '127.0.0.1:4317'}\n",
			kwokHeader + "options: {nodePort: 3, nodeLeaseDurationSeconds: 9}\ntracing: {samplingRatePerMillion: 5}\n",
		},
		flags: "--manage-all-nodes=false --manage-single-node=n --node-lease-duration-seconds=0",
		env:   map[string]string{"KWOK_SIMULATE_VOLUMES": "true"},
	}.loadKwok(t)
	if err != nil {
		t.Fatal(err)
	}
	o, shared := s.Options, s.Simulation
	got := fmt.Sprintln(o.NodeName, o.NodePort, o.NodeLeaseDurationSeconds, o.CIDR, s.Tracing,
		*shared.SimulateVolumes, *shared.SimulateLoadBalancers, *shared.SimulateMetrics, s.Warnings)
	if want := "second 3 0 10.1.0.0/24 {127.0.0.1:4317 5} false false false []\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestKwokProgramProblems(t *testing.T) {
	const all = "--manage-all-nodes "
	file := func(options string) []string { return []string{kwokHeader + "options: {" + options + "}\n"} }
	for want, in := range map[string]input{
		"no nodes are named":                              {files: file("manageNodesWithLabelSelector: ' '")},
		"flag --manage-all-nodes: conflicts with a.yaml":  {flags: all, files: file("manageSingleNode: one")},
		"conflicts with flag --manage-nodes-with-label":   {flags: "--manage-single-node=n --manage-nodes-with-label-selector=a=b"},
		`flag --enable-crds: unknown kind "Stages"`:       {flags: all + "--enable-crds=Stages"},
		"kind ClusterLogs is read from the API":           {flags: all + "--enable-crds=ClusterLogs", files: []string{"kind: ClusterLogs\n"}},
		"kwok reads each NodeFleet from the API":          {flags: all, files: []string{"kind: NodeFleet\n"}},
		"flag --cidr: want a range":                       {flags: all + "--cidr=10.0.0.0"},
		"flag --node-ip: want the IP address":             {flags: all + "--node-ip=0.0.0.0"},
		"--node-cidr would have no effect":                {flags: all + "--node-ip=127.0.0.1 --node-cidr=100.64.0.0/16"},
		"flag --node-name: want a host name":              {flags: all + "--node-name=a_b"},
		"flag --node-port: want a port":                   {flags: all + "--node-port=65536"},
		"flag --server-address: want HOST:PORT":           {flags: all + "--server-address=10247"},
		"lacks its key":                                   {flags: all + "--tls-cert-file=a"},
		"lacks its certificate":                           {flags: all + "--tls-private-key-file=a"},
		"flag --tls-cert-file: nothing is served":         {flags: all + "--tls-cert-file=a --tls-private-key-file=b"},
		"flag --simulate-metrics: nothing is served":      {flags: all + "--simulate-metrics"},
		`flag --pod-events: unknown value "some"`:         {flags: all + "--pod-events=some"},
		"want a number from 0 to 1000000":                 {flags: all + "--tracing-sampling-rate-per-million=many"},
		"the spans have nowhere to go":                    {flags: all + "--tracing-sampling-rate-per-million=1"},
		"options.enableContentionProfiling: no profile":   {flags: all, files: file("enableContentionProfiling: true")},
		"options.nodeLeaseParallelism: want at most 1024": {flags: all, files: file("nodeLeaseParallelism: 1025")},
		"one list gives the pods of all nodes":            {flags: all, files: file("podsOnNodeSyncParallelism: 2")},
	} {
		t.Run(want, func(t *testing.T) {
			if _, err := in.loadKwok(t); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
