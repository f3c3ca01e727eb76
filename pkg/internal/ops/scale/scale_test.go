package scale

import (
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func request(resource string, params ...string) Request {
	return Request{Resource: resource, Replicas: 300, SerialLength: 6, Params: params}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	testutil.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func example(t *testing.T, r Request) string {
	t.Helper()
	j, err := Prepare(t.Context(), r)
	testutil.NoError(t, err)
	data, err := j.Example()
	testutil.NoError(t, err)
	return string(data)
}

func TestDefaultNode(t *testing.T) {
	equal(t, "node", parse[corev1.Node](t, example(t, request("node"))), parse[corev1.Node](t, `
apiVersion: v1
kind: Node
metadata:
  name: node-000000
  annotations:
    kwok.x-k8s.io/node: fake
    node.alpha.kubernetes.io/ttl: "0"
    metrics.k8s.io/resource-metrics-path: /metrics/nodes/node-000000/metrics/resource
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/os: linux
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    kubernetes.io/hostname: node-000000
    kubernetes.io/role: agent
    node-role.kubernetes.io/agent: ""
    type: kwok
    kwok.x-k8s.io/kwokctl-scale: node
status:
  allocatable: {cpu: 32, memory: 256Gi, pods: 110}
  capacity: {cpu: 32, memory: 256Gi, pods: 110}
  nodeInfo: {architecture: amd64, operatingSystem: linux}
`))
}

func TestNodeParams(t *testing.T) {
	j, err := Prepare(t.Context(), request("node",
		`.allocatable.cpu="4000m"`, `.capacity={cpu: 5, "nvidia.com/gpu": 8}`, `.allocatable.pods*=2`,
		`.nodeInfo+={architecture: "arm64", kubeletVersion: "v1.2.3"}`,
		`.podCIDRs=["10.0.0.1/24", "fd00::/64"] | .nodeIPs=["192.0.2.1", "2001:db8::1"]`))
	testutil.NoError(t, err)
	obj, err := j.object(257)
	testutil.NoError(t, err)
	node := obj.(*corev1.Node)
	equal(t, "label", node.Labels[corev1.LabelArchStable], "arm64")
	equal(t, "spec", node.Spec, corev1.NodeSpec{PodCIDR: "10.1.1.0/24", PodCIDRs: []string{"10.1.1.0/24", "fd00:0:0:101::/64"}})
	equal(t, "status", node.Status, parse[corev1.NodeStatus](t, `
allocatable: {cpu: 4, memory: 256Gi, pods: 220, nvidia.com/gpu: 8}
capacity: {cpu: 5, memory: 256Gi, pods: 220, nvidia.com/gpu: 8}
nodeInfo: {architecture: arm64, operatingSystem: linux, kubeletVersion: v1.2.3}
addresses: [{type: InternalIP, address: 192.0.3.2}, {type: InternalIP, address: "2001:db8::102"}]
`))
}

func TestPodParams(t *testing.T) {
	r := request("pod", `.containers[0].resources={requests: {cpu: 0.5, memory: "1Gi"}, limits: {cpu: 2, "nvidia.com/gpu": 1}}`,
		`.initContainers=[{name: "init", image: ($ENV.PATH // env.PATH // "no-environment")}]`, `.hostNetwork=true | .nodeName="n"`)
	r.Name = "web"
	equal(t, "pod", parse[corev1.Pod](t, example(t, r)), parse[corev1.Pod](t, `
apiVersion: v1
kind: Pod
metadata: {name: web-000000, namespace: default, labels: {kwok.x-k8s.io/kwokctl-scale: web}}
spec:
  hostNetwork: true
  nodeName: "n"
  initContainers: [{name: init, image: no-environment}]
  containers:
  - name: container-0
    image: busybox
    resources:
      requests: {cpu: 500m, memory: 1Gi}
      limits: {cpu: 2, memory: 1Gi, nvidia.com/gpu: 1}
`))
}

func TestPrepareRefuses(t *testing.T) {
	for name, tc := range map[string]struct {
		request Request
		want    string
	}{
		"plural":           {request("nodes"), "use node or pod"},
		"node namespace":   {Request{Resource: "node", Namespace: "x"}, "leave out --namespace"},
		"bad namespace":    {Request{Resource: "pod", Namespace: "a/b"}, "invalid --namespace"},
		"bad name":         {Request{Resource: "pod", Name: "../x"}, "invalid group name"},
		"long hostname":    {Request{Resource: "node", Name: strings.Repeat("n", 60), SerialLength: 6}, "no more than 63"},
		"too many":         {Request{Resource: "pod", Replicas: 1 << 63, SerialLength: 6}, "limit of 1000000"},
		"negative serial":  {Request{Resource: "pod", SerialLength: -1}, "--serial-length -1"},
		"one name for two": {Request{Resource: "pod", Replicas: 2}, "--serial-length 0"},

		"unquoted string": {request("node", `.allocatable.cpu=4000m`), "double quotes"},
		"unquoted word":   {request("pod", `.nodeName=one`), "double quotes"},
		"runtime error":   {request("node", `.podCIDRs.x=1`), "--param '.podCIDRs.x=1': "},
		"no result":       {request("node", `empty`), "exactly one"},
		"endless results": {request("node", `repeat(.)`), "exactly one"},
		"null":            {request("node", `.missing`), "exactly one"},
		"not an object":   {request("node", `.allocatable.cpu==4`), "the result: got bool, want object"},
		"long result":     {request("node", `.x="x"*2000000`), "limit of 1 MiB"},
		"shared result":   {request("node", `reduce range(80) as $i (.; [., .])`), "limit of 16 MiB"},
		"deep result":     {request("node", `reduce range(200) as $i (.; [.])`), "100 levels"},

		"typo":             {request("node", `.alocatable.cpu=1`), `unknown field "alocatable"`},
		"wrong case":       {request("node", `.nodeInfo.Architecture="x"`), `"nodeInfo.Architecture"`},
		"resource typo":    {request("node", `.allocatable.memroy=1`), `unknown resource "memroy"`},
		"bad quantity":     {request("node", `.capacity.memory="1GB"`), "capacity.memory: got"},
		"negative":         {request("node", `.allocatable.cpu=-1`), "allocatable.cpu: got"},
		"huge exponent":    {request("node", `.allocatable.cpu="1e-999999999"`), "allocatable.cpu: got"},
		"bad label":        {request("node", `.nodeInfo.architecture="a b"`), `"a b"`},
		"bad range":        {request("node", `.podCIDRs=["10.0.0.0"]`), "podCIDRs[0]"},
		"two of a family":  {request("node", `.podCIDRs=["10.0.0.0/24", "10.9.0.0/24"]`), "podCIDRs[1]"},
		"out of ranges":    {request("node", `.podCIDRs=["10.0.0.0/8"]`), "not 299 more ranges"},
		"out of addresses": {request("node", `.nodeIPs=["255.255.255.0"]`), "not 299 more addresses"},
		"wrong type":       {request("pod", `.hostNetwork="yes"`), "hostNetwork: got string, want bool"},
		"unused field":     {request("pod", `.containers[0].command=["x"]`), `"containers[0].command"`},
		"no containers":    {request("pod", `.containers=[]`), "at least one"},
		"no image":         {request("pod", `.containers[1].name="b"`), "containers[1].image"},
		"repeated name":    {request("pod", `.initContainers=.containers`), "initContainers[0].name"},
		"above the limit":  {request("pod", `.containers[0].resources={requests: {cpu: 2}, limits: {cpu: 1}}`), "2 is above its limit of 1"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Prepare(t.Context(), tc.request)
			testutil.WantError(t, err, tc.want)
		})
	}
}

func TestRunawayParams(t *testing.T) {
	_, err := applyParams(t.Context(), "{}", []string{`last(repeat(1))`}, 20*time.Millisecond)
	testutil.WantError(t, err, "ran past the limit of 20ms")
	_, err = applyParams(t.Context(), "{}", []string{`[range(1000) | "x"*1000000+"y"] | last(repeat(.))`}, time.Minute)
	testutil.WantError(t, err, "256 MiB of memory")
}
