package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
)

const header = "kind: KwokctlConfiguration\n"

// input is what a user gives. Its files are a.yaml, b.yaml and so on, in the working directory.
type input struct {
	defaultFile string
	files       []string
	paths       []string
	stdin       string
	env         map[string]string
	flags       string
	strict      bool
}

func withOptions(texts ...string) []string {
	var files []string
	for _, text := range texts {
		files = append(files, header+"options: {"+text+"}\n")
	}
	return files
}

// enterTempDir moves to a new directory that holds policy.yaml, and returns it.
func enterTempDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	write(t, "policy.yaml", "")
	return dir
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (in input) load(t *testing.T) (*config.Loaded, error) {
	t.Helper()
	sources := config.Sources{
		DefaultFile: "kwok.yaml", Paths: in.paths, Stdin: strings.NewReader(in.stdin), Strict: in.strict,
		Getenv: func(name string) string { return in.env[name] },
	}
	if in.defaultFile != "" {
		write(t, sources.DefaultFile, in.defaultFile)
	}
	for i, text := range in.files {
		name := fmt.Sprintf("%c.yaml", 'a'+i)
		write(t, name, text)
		sources.Paths = append(sources.Paths, name)
	}
	fs := pflag.NewFlagSet("create", pflag.ContinueOnError)
	flags := config.AddFlags(fs)
	if err := fs.Parse(strings.Fields(in.flags)); err != nil {
		t.Fatal(err)
	}
	return load.Cluster(sources, flags)
}

func (in input) mustLoad(t *testing.T) *config.Loaded {
	t.Helper()
	loaded, err := in.load(t)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestLoadResolves(t *testing.T) {
	type values = map[string]string
	const (
		lease     = "nodeLeaseDurationSeconds"
		frequency = "nodeStatusUpdateFrequencyMilliseconds"
		period    = "kubeControllerManagerNodeMonitorPeriodMilliseconds"
		grace     = "kubeControllerManagerNodeMonitorGracePeriodMilliseconds"
	)
	tests := map[string]struct {
		in   input
		want values
	}{
		"defaults": {input{}, values{
			"runtime": "embedded", "components": "etcd kube-apiserver kube-controller-manager kube-scheduler kwok-controller",
			"securePort": "true", "kubeAuthorization": "true", "kubeAdmission": "true", "kubeApiserverBindAddress": "127.0.0.1",
			lease: "200", frequency: "50000", period: "5000", grace: "50000", "heartbeatFactor": "1", "nodeStatusPeriod": "10m0s",
		}},
		"later false and zero win":     {input{files: withOptions("disableQPSLimits: true, nodes: 3", "disableQPSLimits: false, nodes: 0")}, values{"disableQPSLimits": "false", "nodes": "0"}},
		"null sets nothing":            {input{files: withOptions("nodes: 3", "nodes: null")}, values{"nodes": "3"}},
		"empty text is the default":    {input{files: withOptions("etcdPrefix: /a", "etcdPrefix: ''")}, values{"etcdPrefix": "/registry"}},
		"lists are replaced":           {input{files: withOptions("kubeApiserverCertSANs: [a]"), flags: "--cert-san my_host,::1 --cert-san *.B"}, values{"kubeApiserverCertSANs": "my_host ::1 *.B"}},
		"standard input":               {input{paths: []string{"-"}, stdin: header + "options: {nodes: 2}"}, values{"nodes": "2"}},
		"variables":                    {input{env: values{"KWOK_NODES": " 010\r", "KWOK_KUBE_ADMISSION": "fAlSe", "KWOK_RUNTIME": " "}}, values{"nodes": "10", "kubeAdmission": "false"}},
		"number as text":               {input{files: withOptions("etcdQuotaBackendSize: 8589934592, etcdPrefix: 1.30")}, values{"etcdQuotaBackendSize": "8589934592", "etcdPrefix": "1.30"}},
		"admission follows a file":     {input{files: withOptions("kubeAuthorization: false")}, values{"kubeAdmission": "false"}},
		"admission follows no flag":    {input{flags: "--kube-authorization=false"}, values{"kubeAuthorization": "false", "kubeAdmission": "true"}},
		"bind address is followed":     {input{files: withOptions("bindAddress: 0.0.0.0")}, values{"kubeApiserverBindAddress": "0.0.0.0"}},
		"first usable runtime":         {input{files: withOptions("runtimes: [docker, embedded]")}, values{"runtime": "embedded", "runtimes": ""}},
		"a flag beats another runtime": {input{files: withOptions("runtime: docker, runtimes: [kind]"), flags: "--runtime embedded"}, values{"runtime": "embedded"}},
		"components": {
			input{flags: "--components kube-scheduler,kube-apiserver,etcd --enable kwok-controller,kube-scheduler --disable kube-scheduler,jaeger"},
			values{"components": "etcd kube-apiserver kwok-controller", "enable": "", "disable": ""},
		},
		"deprecated switches": {
			input{flags: "--disable-kube-scheduler", env: values{"KWOK_DISABLE_KUBE_CONTROLLER_MANAGER": "1"}},
			values{"components": "etcd kube-apiserver kwok-controller", "disableKubeScheduler": "false"},
		},
		"kwok's factor":               {input{flags: "--heartbeat-factor 5"}, values{lease: "200", frequency: "50000", period: "25000", grace: "200000"}},
		"a grace period of one's own": {input{files: withOptions(grace + ": 20000")}, values{period: "5000", grace: "100000"}},
		"small factor":                {input{flags: "--heartbeat-factor 0.1"}, values{lease: "4", frequency: "1000", period: "500", grace: "4000"}},
		"never rounded to 0":          {input{flags: "--heartbeat-factor 0.00001 --disable kube-controller-manager"}, values{lease: "1", period: "1"}},
		"factor 0 is 1":               {input{files: withOptions("heartbeatFactor: 0")}, values{lease: "40"}},
		"lease 0 from the flag":       {input{flags: "--node-lease-duration-seconds 0"}, values{lease: "0"}},
		"lease 0 in a file":           {input{files: withOptions(lease + ": 0, " + grace + ": 0")}, values{lease: "200", grace: "50000"}},
		"relative path":               {input{files: withOptions("kubeAuditPolicy: policy.yaml")}, values{"kubeAuditPolicy": "DIR/policy.yaml"}},
		"long lease and grace":        {input{flags: "--node-lease-duration-seconds 600 --extra-args kube-controller-manager=node-monitor-grace-period=50m"}, values{lease: "3000"}},
		"long lease, frequent status": {input{flags: "--node-lease-duration-seconds 600 --node-status-period 100s"}, values{lease: "3000"}},
		"IPv6 alone":                  {input{flags: "--pod-cidr fd00::/48 --node-cidr fd01::/64 --service-cidr fd02::/112"}, values{"nodeCIDR": "fd01::/64"}},
		"dual stack":                  {input{flags: "--pod-cidr fd00::/48,10.0.0.0/16"}, values{"podCIDR": "fd00::/48,10.0.0.0/16"}},
		"the API server's flags set their options": {
			input{flags: "--kube-apiserver-port 1 --extra-args kube-apiserver=secure-port=7443 --extra-args kube-apiserver=bind_address=::1 " +
				"--extra-args kube-apiserver=service-cluster-ip-range=172.17.0.0/24 --extra-args kube-apiserver=etcd-prefix=/a --extra-args kube-scheduler=secure-port=9"},
			values{"kubeApiserverPort": "7443", "kubeApiserverBindAddress": "::1", "serviceCIDR": "172.17.0.0/24", "etcdPrefix": "/a"},
		},
		"unsupported but zero": {
			input{files: withOptions("insecureKubeconfig: false, jaegerPort: 0, enableCRDs: [], kindVersion: ''"), flags: "--enable-metrics-server=false --prometheus-port 0 --etcd-image=", env: values{"KWOK_JAEGER_PORT": "0"}, strict: true},
			values{"runtime": "embedded"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			dir := enterTempDir(t)
			fields := config.FieldsOf(&test.in.mustLoad(t).Cluster.Options)
			for field, want := range test.want {
				if got := strings.ReplaceAll(strings.Join(config.TextsOf(fields[field]), " "), dir, "DIR"); got != want {
					t.Errorf("%s: got %q, want %q", field, got, want)
				}
			}
		})
	}
}

func TestPrecedenceAndOrigin(t *testing.T) {
	enterTempDir(t)
	loaded := input{
		defaultFile: withOptions("nodes: 1, etcdPort: 11, etcdPeerPort: 21, kubeSchedulerPort: 31, kwokControllerPort: 41")[0],
		files:       withOptions("nodes: 2, etcdPort: 12, etcdPeerPort: 22, kubeSchedulerPort: 32", "nodes: 3, etcdPort: 13, etcdPeerPort: 23"),
		env:         map[string]string{"KWOK_NODES": "4", "KWOK_ETCD_PORT": "14"},
		flags:       "--nodes 5",
	}.mustLoad(t)
	want := map[string]string{
		"nodes":              "5 flag --nodes",
		"etcdPort":           "14 KWOK_ETCD_PORT",
		"etcdPeerPort":       "23 b.yaml: options.etcdPeerPort",
		"kubeSchedulerPort":  "32 a.yaml: options.kubeSchedulerPort",
		"kwokControllerPort": "41 kwok.yaml: options.kwokControllerPort",
		"kubeApiserverPort":  "0 ",
	}
	got := map[string]string{}
	for field := range want {
		got[field] = fmt.Sprint(config.FieldsOf(&loaded.Cluster.Options)[field], " ", loaded.Origins[field])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHomeIsExpanded(t *testing.T) {
	home := enterTempDir(t)
	write(t, "mine.yaml", header+"options: {kubeSchedulerConfig: ~/policy.yaml}")
	t.Chdir(t.TempDir())
	loaded := input{paths: []string{"~/mine.yaml"}, env: map[string]string{"HOME": home}}.mustLoad(t)
	if got, want := loaded.Cluster.Options.KubeSchedulerConfig, filepath.Join(home, "policy.yaml"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPatches(t *testing.T) {
	dir := enterTempDir(t)
	loaded := input{
		files: []string{header + `componentsPatches:
- {name: kube-apiserver, extraArgs: [{key: replaced}], extraEnvs: [{name: KEPT, value: 1.0}]}
- {name: etcd, extraArgs: [{key: log-level, value: warn, override: true}]}`, header + `componentsPatches:
- {name: kube-apiserver, extraArgs: [{key: emulated-version, value: 1.30}]}
- {name: kube-apiserver, extraArgs: [{key: --profiling, value: true}]}`},
		env: map[string]string{"HOME": "/home/u"},
		flags: `--extra-args kube-scheduler=--bare --extra-args kube-apiserver=feature-gates=A=true,B=false --extra-args etcd=empty=
			--extra-args kube-scheduler=config=policy.yaml --extra-args kube-scheduler=name=policy.yaml
			--extra-args kube-scheduler=log-path=- --extra-args kube-scheduler=a=./new --extra-args kube-scheduler=b=~/new`,
	}.mustLoad(t)
	var got []string
	for _, p := range loaded.Cluster.ComponentsPatches {
		line := p.Name
		for _, arg := range p.ExtraArgs {
			line += " " + arg.Key
			if arg.Value != nil {
				line += "=" + strings.ReplaceAll(*arg.Value, dir, "DIR")
			}
			if arg.Override {
				line += "!"
			}
		}
		got = append(got, fmt.Sprint(line, " ", p.ExtraEnvs))
	}
	want := []string{
		"etcd log-level=warn! empty= []",
		"kube-apiserver emulated-version=1.30 profiling=true feature-gates=A=true,B=false [{KEPT 1.0}]",
		"kube-scheduler bare config=DIR/policy.yaml name=policy.yaml log-path=- a=DIR/new b=/home/u/new []",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
