package config_test

import (
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
)

// wantLines checks that there is one line for each wanted start.
func wantLines(t *testing.T, got, want []string) {
	t.Helper()
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		ok = strings.HasPrefix(got[i], want[i])
	}
	if !ok {
		t.Errorf("got:\n%s\nwant lines that start with:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestLoadRefuses(t *testing.T) {
	const unsupported = ": this release does not support it"
	patches := func(text string) input { return input{files: []string{header + "componentsPatches: [" + text + "]"}} }
	tests := map[string]struct {
		in   input
		want string
	}{
		"missing file":               {input{paths: []string{"absent"}}, "read the configuration: open absent: no such file"},
		"URL":                        {input{paths: []string{"https://example.test/a"}}, "flag --config: https://example.test/a is a URL"},
		"standard input twice":       {input{paths: []string{"-", "-"}}, "flag --config: standard input can be read only once"},
		"no home":                    {input{paths: []string{"~/a"}}, "flag --config: cannot expand ~/a"},
		"broken default file":        {input{defaultFile: "a: b\nc: d: e"}, "kwok.yaml: not valid YAML or JSON: line 2"},
		"no kind":                    {input{files: []string{"options: {}"}}, "a.yaml: the document has no kind"},
		"wrong type":                 {input{files: withOptions("nodeStatusPeriod: 5")}, "a.yaml: line 2: options.nodeStatusPeriod: want a duration"},
		"wrong pointer type":         {input{files: withOptions("securePort: maybe")}, "a.yaml: line 2: options.securePort: want true or false"},
		"strict":                     {input{files: withOptions("node: 1"), strict: true}, `a.yaml: line 2: options.node: unknown field; the nearest known one is "nodes"`},
		"variable":                   {input{env: map[string]string{"KWOK_NODES": "3 4"}}, "KWOK_NODES: want a whole number"},
		"negative nodes":             {input{flags: "--nodes -1"}, "flag --nodes: want a whole number from 0 to 100000,"},
		"negative port":              {input{flags: "--etcd-port -1"}, "flag --etcd-port: want a whole number from 0 to 65535,"},
		"too many nodes":             {input{flags: "--nodes 100001"}, "flag --nodes: 100001 is past the limit"},
		"port":                       {input{files: withOptions("etcdPort: 65536")}, "a.yaml: options.etcdPort: 65536 is not a port"},
		"equal ports":                {input{flags: "--etcd-port 80 --controller-port 80"}, "flag --controller-port: port 80 is also given by flag --etcd-port"},
		"no TLS":                     {input{flags: "--secure-port=false"}, "flag --secure-port: cannot be false"},
		"negative factor":            {input{flags: "--heartbeat-factor -1"}, "flag --heartbeat-factor: want a number"},
		"factor NaN":                 {input{flags: "--heartbeat-factor NaN"}, "flag --heartbeat-factor: want a number"},
		"huge factor":                {input{flags: "--heartbeat-factor 1e9"}, "the default of --node-lease-duration-seconds: 40 times the factor 1e+09 (flag --heartbeat-factor)"},
		"negative time":              {input{files: withOptions("nodeStatusUpdateFrequencyMilliseconds: -1")}, "a.yaml: options.nodeStatusUpdateFrequencyMilliseconds: want"},
		"zero period":                {input{flags: "--node-status-period 0"}, "flag --node-status-period: want at least 1s"},
		"gate":                       {input{flags: "--kube-feature-gates A=true,B"}, "flag --kube-feature-gates: want Name=true"},
		"runtime config":             {input{flags: "--kube-runtime-config api/all=on"}, "flag --kube-runtime-config: want group/version=true"},
		"quantity":                   {input{flags: "--etcd-quota-backend-size 8GB"}, "flag --etcd-quota-backend-size: want a size"},
		"quantity in millis":         {input{flags: "--etcd-quota-backend-size 512m"}, "flag --etcd-quota-backend-size: want a size"},
		"SAN":                        {input{flags: "--cert-san host:6443"}, "flag --cert-san: want a host name"},
		"bind address":               {input{files: withOptions("bindAddress: localhost")}, "a.yaml: options.bindAddress: want an IP address"},
		"missing policy":             {input{flags: "--kube-audit-policy /absent/p"}, "flag --kube-audit-policy: /absent/p does not exist"},
		"policy directory":           {input{flags: "--kube-audit-policy /"}, "flag --kube-audit-policy: / is a directory"},
		"unknown component":          {input{flags: "--disable scheduler"}, `flag --disable: unknown component "scheduler"`},
		"etcd disabled":              {input{flags: "--disable etcd"}, "flag --disable: etcd cannot be disabled"},
		"no API server":              {input{flags: "--components etcd"}, "flag --components: add kube-apiserver"},
		"allowed host with a port":   {input{flags: "--forward-allow host.test:9443"}, "flag --forward-allow: want an IP address, a range or a host name"},
		"allowed wildcard":           {input{flags: "--forward-allow *.test"}, "flag --forward-allow: want an IP address"},
		"allowed broken address":     {input{flags: "--forward-allow 192.0.2"}, "flag --forward-allow: want an IP address"},
		"allowed synthetic address":  {input{flags: "--forward-allow 10.0.0.9 --pod-cidr 10.0.0.0/9"}, "flag --forward-allow: 10.0.0.9 lies in 10.0.0.0/9"},
		"unserved webhooks":          {input{flags: "--unserved-webhooks ignore"}, `flag --unserved-webhooks: unknown value "ignore"`},
		"not a range":                {input{flags: "--pod-cidr 10.0.0.0"}, "flag --pod-cidr: want a range"},
		"host bits":                  {input{flags: "--pod-cidr 10.0.0.1/16"}, "flag --pod-cidr: 10.0.0.1/16 is not the start of its range; write 10.0.0.0/16"},
		"one family twice":           {input{flags: "--pod-cidr 10.0.0.0/16,10.1.0.0/16"}, "flag --pod-cidr: want one range"},
		"small range":                {input{flags: "--service-cidr 10.128.0.0/30"}, "flag --service-cidr: 10.128.0.0/30 is too small"},
		"loopback range":             {input{flags: "--node-cidr 127.1.0.0/16"}, "flag --node-cidr: 127.1.0.0/16 overlaps the reserved"},
		"overlap":                    {input{flags: "--service-cidr 10.96.0.0/12 --pod-cidr 10.0.0.0/9"}, "flag --service-cidr: 10.96.0.0/12 overlaps 10.0.0.0/9 (flag --pod-cidr)"},
		"pods of another family":     {input{flags: "--pod-cidr fd00::/48 --service-cidr 10.96.0.0/12"}, "flag --pod-cidr: has no IPv4 range"},
		"Services of another family": {input{flags: "--service-cidr fd00::/112,10.128.0.0/16 --node-cidr 100.64.0.0/10"}, "flag --node-cidr: has no IPv6 range"},
		"short grace":                {input{flags: "--extra-args kube-controller-manager=node_monitor_grace_period=400ms"}, "flag --extra-args: nodes would keep turning NotReady, as they report every 250ms at most and the controller manager waits only 400ms"},
		"grace below a timestamp":    {input{flags: "--node-lease-duration-seconds 0 --heartbeat-factor 0.01"}, "the default of options." + config.GraceField + ": nodes would keep turning NotReady, as they report every 1s"},
		"nodes do not fit":           {input{flags: "--nodes 255 --node-cidr 100.64.0.0/24"}, "flag --nodes: 100.64.0.0/24 (flag --node-cidr) has room for 254"},
		"argument with no key":       {input{flags: "--extra-args etcd"}, "flag --extra-args: want component=key=value"},
		"argument of dashes":         {input{flags: "--extra-args etcd=--=1"}, "flag --extra-args: want the name of a flag"},
		"argument for nobody":        {input{flags: "--extra-args apiserver=v=1"}, `flag --extra-args: unknown component "apiserver"`},
		"range as an argument":       {input{flags: "--pod-cidr 10.0.0.0/9 --extra-args kube-apiserver=service-cluster-ip-range=10.96.0.0/12"}, "flag --extra-args (service-cluster-ip-range): 10.96.0.0/12 overlaps"},
		"port as an argument":        {input{flags: "--etcd-port 80 --extra-args kube-apiserver=secure-port=80"}, "flag --etcd-port: port 80 is also given by flag --extra-args (secure-port)"},
		"port 0 as an argument":      {input{flags: "--extra-args kube-apiserver=secure-port=0"}, "flag --extra-args (secure-port): the API server needs a port"},
		"address as an argument":     {patches("{name: kube-apiserver, extraArgs: [{key: bind-address, value: host}]}"), "a.yaml: componentsPatches[0] (bind-address): want an IP address"},
		"bare adopted argument":      {input{flags: "--extra-args kube-apiserver=etcd-prefix"}, "flag --extra-args (etcd-prefix): give it a value"},
		"version":                    {input{flags: "--kube-version 1.x.y"}, `flag --kube-version: "1.x.y" is not a version`},
		"etcd's version":             {input{env: map[string]string{"KWOK_ETCD_VERSION": "1.33"}}, "KWOK_ETCD_VERSION: 1.33 is not a version of etcd"},
		"version for nobody":         {input{flags: "--component-version a=1.33"}, `flag --component-version: unknown component "a"`},
		"no version":                 {input{flags: "--component-version kubelet="}, "flag --component-version: want name=constraint"},
		"value in the key":           {patches("{name: etcd, extraArgs: [{key: a=b}]}"), "a.yaml: componentsPatches[0].extraArgs[0]: want the name of a flag"},
		"nameless variable":          {patches("{name: etcd, extraEnvs: [{value: a}]}"), "a.yaml: componentsPatches[0].extraEnvs[0].name: want"},
		"volumes":                    {patches("{name: etcd, extraVolumes: [{hostPath: /out, mountPath: in}]}"), "a.yaml: componentsPatches[0].extraVolumes[0]: want a mountPath that starts with /"},
		"other kind":                 {input{files: []string{header + "---\nkind: ResourcePatch"}}, "a.yaml (document 2): kind ResourcePatch belongs to a recording"},
		"add-on":                     {input{flags: "--enable jaeger"}, `flag --enable: component "jaeger"` + unsupported},
		"other runtime":              {input{env: map[string]string{"KWOK_RUNTIME": "kind"}}, `KWOK_RUNTIME: runtime "kind"` + unsupported},
		"no usable runtime":          {input{files: withOptions("runtimes: [docker]")}, `a.yaml: options.runtimes: none of ["docker"] is both supported and installed`},
		"runtime's alternative":      {input{flags: "--runtime kind-podman"}, `flag --runtime: runtime "kind-podman"` + unsupported + "; use the default runtime, which needs no container, or --runtime podman"},
		"network, no container":      {input{flags: "--network test"}, "flag --network: runtime embedded has no container"},
		"network mode":               {input{flags: "--runtime podman --network host"}, "flag --network: want the name of a network"},
		"address of the host":        {input{flags: "--runtime docker --kube-apiserver-bind-address 192.0.2.1"}, "flag --kube-apiserver-bind-address: runtime docker cannot listen on 192.0.2.1"},
		"bare switch":                {input{flags: "--enable-metrics-server --simulate-metrics=false"}, "flag --simulate-metrics: it contradicts"},
		"all together": {
			input{files: withOptions("nodes: x, kindVersion: 0.30"), env: map[string]string{"KWOK_ETCD_PORT": "x"}, flags: "--cert-san /"},
			"a.yaml: line 2: options.nodes: want\na.yaml: line 2: options.kindVersion" + unsupported + "\nKWOK_ETCD_PORT: want\nflag --cert-san: want",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			_, err := test.in.load(t)
			if err == nil {
				t.Fatal("no error")
			}
			wantLines(t, strings.Split(err.Error(), "\n"), strings.Split(test.want, "\n"))
		})
	}
}

func TestLoadWarns(t *testing.T) {
	const nearestIs = ": unknown field is ignored; the nearest known one is "
	tests := map[string]struct {
		in   input
		want []string
	}{
		"nothing": {input{files: []string{header + "metadata: {name: a, creationTimestamp: null}\nstatus: {version: v0.8.0}"}}, nil},
		"unknown fields": {
			input{files: []string{header + "option: {}\noptions: {kubeApiServerPort: 1, kubeVerison: a}\ncomponentsPatches: [{name: etcd, extraArgs: [{key: a, vaule: b}]}]"}},
			[]string{
				"a.yaml: line 2: option" + nearestIs + `"options"`,
				"a.yaml: line 3: options.kubeApiServerPort" + nearestIs + `"kubeApiserverPort"`,
				"a.yaml: line 3: options.kubeVerison" + nearestIs + `"kubeVersion"`,
				"a.yaml: line 4: componentsPatches[0].extraArgs[0].vaule" + nearestIs + `"value"`,
			},
		},
		"installer's variable": {input{env: map[string]string{"KWOK_VERSION": "v0.8.0"}}, []string{"KWOK_VERSION: has no effect"}},
		"empty source":         {input{defaultFile: "# none", paths: []string{"-"}}, []string{"flag --config: - is empty"}},
		"unknown kind":         {input{files: []string{"kind: KwokctlConfig"}}, []string{`a.yaml: unknown kind "KwokctlConfig" is ignored; the nearest known one is "KwokctlConfiguration"`}},
		"a manifest":           {input{files: []string{"{apiVersion: storage.k8s.io/v1, kind: StorageClass}"}}, []string{"a.yaml: kind StorageClass is ignored, as it is no configuration; create it with --apply"}},
		"a kustomization":      {input{files: []string{"kind: Kustomization"}}, []string{"a.yaml: kind Kustomization is ignored; name its directory"}},
		"patch for nobody":     {input{files: []string{header + "componentsPatches: [{name: a}]"}}, []string{`a.yaml: componentsPatches[0]: ignored: unknown component "a"`}},
		"disabled component": {
			input{flags: "--disable-kube-scheduler --kube-scheduler-port 1 --extra-args kube-scheduler=a --extra-args kube-scheduler=b"},
			[]string{
				"flag --disable-kube-scheduler: deprecated; use --disable kube-scheduler",
				"flag --kube-scheduler-port: has no effect, as kube-scheduler is disabled",
				"flag --extra-args: has no effect, as kube-scheduler is disabled",
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			wantLines(t, test.in.mustLoad(t).Warnings, test.want)
		})
	}
}

func TestEveryUnsupportedOptionIsRefusedByName(t *testing.T) {
	enterTempDir(t)
	for _, u := range kwokcompat.UnsupportedOptions() {
		inputs := map[string]input{"a.yaml: line 2: options." + u.Field: {files: withOptions(u.Field + ": 1")}}
		if u.Flag != "" {
			inputs["flag --"+u.Flag] = input{flags: "--" + u.Flag + "=1"}
		}
		if u.Variable != "" {
			inputs["KWOK_"+u.Variable] = input{env: map[string]string{"KWOK_" + u.Variable: "1"}}
		}
		for origin, in := range inputs {
			if _, err := in.load(t); err == nil || !strings.HasPrefix(err.Error(), origin+": this release does not support it") {
				t.Errorf("%s: got %v", origin, err)
			}
		}
	}
}

func TestRefusalsNameARemedy(t *testing.T) {
	enterTempDir(t)
	for want, in := range map[string]input{
		"the simulator is part of kwokctl": {files: withOptions("kwokBinaryPrefix: a")},
		"the metrics API is built in":      {files: withOptions("metricsServerPort: 1")},
		"`kwokctl etcdctl` are built in":   {files: withOptions("etcdctlBinary: a")},
		"`kwokctl report`":                 {flags: "--kueueviz-port 1"},
		"--kube-apiserver-insecure-port":   {flags: "--secure-port=false"},
	} {
		if _, err := in.load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
