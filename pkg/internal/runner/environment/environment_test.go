package environment

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/yaml"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func podWith(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	return parse[corev1.Pod](t, `{metadata: {name: web, namespace: shop, labels: {app: store}}, spec: {nodeName: node-0, `+spec+`},
  status: {hostIP: 10.1.0.1, podIP: 10.0.0.5, podIPs: [{ip: 10.0.0.5}, {ip: "fd00::5"}]}}`)
}

func cluster(t *testing.T) *fake.Clientset {
	return fake.NewClientset(
		parse[corev1.Service](t, `{metadata: {name: kubernetes, namespace: default}, spec: {clusterIP: 10.96.0.1, ports: [{port: 443}]}}`),
		parse[corev1.Service](t, `{metadata: {name: elsewhere, namespace: default}, spec: {clusterIP: 10.96.0.2, ports: [{port: 80}]}}`),
		parse[corev1.Service](t, `{metadata: {name: my-db, namespace: shop}, spec: {clusterIP: 10.96.0.3, ports: [{port: 5432}]}}`),
		parse[corev1.Service](t, `{metadata: {name: headless, namespace: shop}, spec: {clusterIP: None}}`),
		parse[corev1.ConfigMap](t, `{metadata: {name: settings, namespace: shop}, data: {A: from-map, B: $(A)}}`),
		parse[corev1.Secret](t, `{metadata: {name: settings, namespace: shop}, data: {A: c2VjcmV0}}`),
		parse[corev1.Node](t, `{metadata: {name: node-0}, status: {allocatable: {cpu: "32", memory: 2Gi}}}`),
	)
}

// directory is a pod's volumes, each in a subdirectory.
type directory string

func (d directory) Open(volume, path string) (*os.File, error) {
	return os.Open(filepath.Join(string(d), volume, path))
}

func TestVariables(t *testing.T) {
	volumes := t.TempDir()
	if err := os.Mkdir(filepath.Join(volumes, "v"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"env": "KEY='a b'\n", "huge": strings.Repeat("\n", maxEnvFileSize+1)} {
		if err := os.WriteFile(filepath.Join(volumes, "v", name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, test := range []struct {
		name, container, spec string
		want                  []string
		problem               string
	}{
		{name: "later sources win", container: `envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: settings}}, {prefix: P_, secretRef: {name: settings}}],
  env: [{name: P_A, value: own}]`, want: []string{"A=secret", "B=$(A)", "P_A=own"}},
		{name: "only earlier variables expand", container: `env: [{name: A, value: "$(B) $$(A) $(KUBERNETES_SERVICE_HOST)"}, {name: B, value: "<$(A)>"}, {name: C}]`,
			want: []string{"A=$(B) $(A) 10.96.0.1", "B=<$(B) $(A) 10.96.0.1>", "C="}},
		{name: "keys", container: `env: [{name: X, valueFrom: {configMapKeyRef: {name: settings, key: B}}}, {name: Z, valueFrom: {secretKeyRef: {name: settings, key: A}}}]`,
			want: []string{"X=$(A)", "Z=secret"}},
		{name: "optional sources set nothing", container: `envFrom: [{secretRef: {name: gone, optional: true}}], env: [{name: X, value: kept},
  {name: X, valueFrom: {configMapKeyRef: {name: gone, key: A, optional: true}}}, {name: X, valueFrom: {secretKeyRef: {name: settings, key: gone, optional: true}}},
  {name: X, valueFrom: {fileKeyRef: {volumeName: v, path: gone, key: A, optional: true}}}]`, want: []string{"X=kept"}},
		{name: "fields", container: `env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}, {name: B, valueFrom: {fieldRef: {fieldPath: status.podIPs}}},
  {name: C, valueFrom: {fieldRef: {fieldPath: status.hostIPs}}}, {name: D, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]`,
			want: []string{"A=store", "B=10.0.0.5,fd00::5", "C=10.1.0.1", "D=node-0"}},
		{name: "limits default to the pod's and the node's", spec: `, resources: {limits: {memory: 1Gi}}`, container: `resources: {requests: {cpu: 250m}}, env: [
  {name: A, valueFrom: {resourceFieldRef: {resource: requests.cpu, divisor: 1m}}}, {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu, containerName: c}}},
  {name: C, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}]`, want: []string{"A=250", "B=32", "C=1024"}},
		{name: "file", container: `env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: env, key: KEY}}}]`, want: []string{"A=a b"}},
		{name: "missing object", container: `envFrom: [{configMapRef: {name: gone}}]`, problem: `"gone" not found`},
		{name: "missing key", container: `env: [{name: A, valueFrom: {secretKeyRef: {name: settings, key: B}}}]`, problem: "couldn't find key B in Secret shop/settings"},
		{name: "missing key in a file", container: `env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: env, key: B}}}]`, problem: `key "B" not found in file "env"`},
		{name: "huge file", container: `env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: huge, key: B}}}]`, problem: "larger than 1 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := podWith(t, "enableServiceLinks: false, containers: [{name: c, "+test.container+"}]"+test.spec)
			before := pod.DeepCopy()
			got, err := Variables(t.Context(), cluster(t), pod, &pod.Spec.Containers[0], directory(volumes))
			if (err != nil) != (test.problem != "") || err != nil && !strings.Contains(err.Error(), test.problem) {
				t.Fatalf("got error %v, want %q", err, test.problem)
			}
			if got = slices.DeleteFunc(got, func(v string) bool { return strings.HasPrefix(v, "KUBERNETES_") }); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if diff := cmp.Diff(before, pod); diff != "" {
				t.Errorf("the pod was changed: %s", diff)
			}
		})
	}
}

func TestServiceVariables(t *testing.T) {
	for links, want := range map[string][]string{
		"true":  {"KUBERNETES_SERVICE_HOST=10.96.0.1", "MY_DB_SERVICE_HOST=10.96.0.3"},
		"false": {"KUBERNETES_SERVICE_HOST=10.96.0.1"},
	} {
		got, err := Variables(t.Context(), cluster(t), podWith(t, "enableServiceLinks: "+links), &corev1.Container{}, nil)
		got = slices.DeleteFunc(got, func(v string) bool { return !strings.Contains(v, "_SERVICE_HOST=") })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("enableServiceLinks %s: got %q, %v; want %q", links, got, err, want)
		}
	}
}

func TestExpand(t *testing.T) {
	words := []string{"$(A)", "$$(A)", "$(B)"}
	if got, want := Expand(words, []string{"A=old", "A=x=y"}), []string{"x=y", "$(A)", "$(B)"}; !slices.Equal(got, want) || words[0] != "$(A)" {
		t.Errorf("got %q from %q, want %q", got, words, want)
	}
}

func TestHostname(t *testing.T) {
	for spec, want := range map[string]string{
		"":                                       "web",
		"hostname: own, subdomain: db":           "own",
		"hostNetwork: true":                      "node-0",
		"hostnameOverride: a.example":            "a.example",
		"subdomain: db, setHostnameAsFQDN: true": "web.db.shop.svc.cluster.local",
		"hostname: " + strings.Repeat("a", 62) + "-b":                        strings.Repeat("a", 62),
		"setHostnameAsFQDN: true, subdomain: " + strings.Repeat("long-", 10): "",
	} {
		if got, err := Hostname(podWith(t, spec), "cluster.local"); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", spec, got, err, want)
		}
	}
}

func TestEtcFiles(t *testing.T) {
	const search = "search shop.svc.cluster.local svc.cluster.local cluster.local"
	dir := t.TempDir()
	for _, test := range []struct{ spec, target, want string }{
		{"dnsPolicy: ClusterFirst", "/etc/hostname", "web\n"},
		{"dnsPolicy: ClusterFirst", "/etc/resolv.conf", search + "\nnameserver 10.96.0.10\noptions ndots:5\n"},
		{"dnsPolicy: ClusterFirst, dnsConfig: {nameservers: [192.0.2.1], searches: [example], options: [{name: ndots, value: '2'}, {name: edns0}]}",
			"/etc/resolv.conf", search + " example\nnameserver 10.96.0.10\nnameserver 192.0.2.1\noptions edns0 ndots:2\n"},
		{"dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}", "/etc/resolv.conf", "nameserver 192.0.2.1\n"},
		{"dnsPolicy: Default", "/etc/resolv.conf", "search .\nnameserver 127.0.0.1\n"},
		{"dnsPolicy: ClusterFirst, subdomain: db, hostAliases: [{ip: 192.0.2.7, hostnames: [a, b]}]", "/etc/hosts", "# Kubernetes-managed hosts file.\n" + standardHosts +
			"10.0.0.5\tweb.db.shop.svc.cluster.local\tweb\nfd00::5\tweb.db.shop.svc.cluster.local\tweb\n\n# Entries added by HostAliases.\n192.0.2.7\ta\tb\n"},
	} {
		mounts, err := EtcFiles(podWith(t, test.spec), dir, []netip.Addr{netip.MustParseAddr("10.96.0.10")}, "cluster.local")
		if err != nil {
			t.Fatal(err)
		}
		sources := map[string]string{}
		for _, mount := range mounts {
			sources[mount.Target] = mount.Source
		}
		if got, err := os.ReadFile(sources[test.target]); err != nil || string(got) != test.want {
			t.Errorf("%s with %s: got %q, %v; want %q", test.target, test.spec, got, err, test.want)
		}
	}
}
