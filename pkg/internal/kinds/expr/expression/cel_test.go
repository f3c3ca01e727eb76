package expression

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/cel-go/cel"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const samplePod = `
metadata: {name: web, creationTimestamp: "2020-01-01T00:00:00Z", labels: {app: web}}
spec:
  volumes: [{name: v, emptyDir: {sizeLimit: 1Gi}}]
  automountServiceAccountToken: false
  containers:
  - name: app
    resources: {requests: {cpu: 250m}}
    readinessProbe: {httpGet: {port: 80}}
status: {phase: Running}
`

func TestCEL(t *testing.T) {
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(samplePod), &pod); err != nil {
		t.Fatal(err)
	}
	plain, err := JSON(widget())
	if err != nil {
		t.Fatal(err)
	}
	env, err := NewEnv(time.Now, cel.Variable("pod", PodType), cel.Variable("node", NodeType), cel.Variable("container", ContainerType), cel.Variable("self", cel.DynType))
	if err != nil {
		t.Fatal(err)
	}
	variables := map[string]any{"pod": &pod, "node": &corev1.Node{}, "container": &pod.Spec.Containers[0], "self": plain}
	for _, test := range []struct{ program, want, wantErr string }{
		{program: `pod.status.phase == "Running" && pod.metadata.labels.app == "web"`, want: "1"},
		{program: `pod.spec.nodeName == "" && pod.spec.priority == 0 && !pod.spec.securityContext.runAsNonRoot`, want: "1"},
		{program: `has(pod.metadata.deletionTimestamp) || has(pod.spec.tolerations) || has(pod.spec.nodeName)`, want: "0"},
		{program: `has(pod.spec.automountServiceAccountToken) && has(pod.metadata.labels.app)`, want: "1"},
		{program: `"x" in pod.metadata.annotations`, want: "0"},
		{program: `pod.spec.containers.exists(c, c == container && c.readinessProbe.httpGet.port == 80)`, want: "1"},
		{program: `pod.spec.volumes[0].emptyDir.sizeLimit`, want: "1073741824"},
		{program: `pod.metadata.creationTimestamp.UnixSecond() == UnixSecond(timestamp("2020-01-01T00:00:00Z"))`, want: "1"},
		{program: `UnixSecond(timestamp("1970-01-01T00:01:00.5Z"))`, want: "60.5"},
		{program: `pod.SinceSecond() > 1e8 && SinceSecond(node) > 0 && Now() > pod.metadata.creationTimestamp`, want: "1"},
		{program: `Rand() >= 0 && Rand() < 1 && [1, 2, 3].exists(i, Rand() != Rand())`, want: "1"},
		{program: `container.resources.requests["cpu"] * 2 + Quantity("1") - "100m".Quantity()`, want: "1.4"},
		{program: `-(container.resources.requests.cpu / 2u) * 2.0`, want: "-0.25"},
		{program: `container.resources.requests["memory"] + node.status.allocatable.cpu`, want: "0"},
		{program: `"cpu" in container.resources.requests && !has(container.resources.requests.memory)`, want: "1"},
		{program: `size(container.resources.requests) == 1 && container.resources.requests.all(name, name == "cpu")`, want: "1"},
		{program: `Quantity("1Ki") == Quantity("1024") && Quantity("1k") < Quantity("1Ki")`, want: "1"},
		{program: `Quantity("1Ei") * 2`, want: "2.305843009213694e+18"},
		{program: `self.n == 9007199254740993 && self.f == 1.5 && self.list[0] + 1 == 2 && self.list[1] == null`, want: "1"},
		{program: `self.list.exists(item, item == 1) && !has(self.missing)`, want: "1"},
		{program: `duration("1us")`, want: "1000"},
		{program: `pod.metadata.name.matches("^.{1,63}$") && !matches(self.list[2], "y") && size(self.list + self.list) == 6`, want: "1"},
		{program: `self.n.matches("1")`, wantErr: "no such overload"},
		{program: `"a".matches("` + strings.Repeat("a{1000}", 300) + `")`, wantErr: "regular expression is past the limit"},
		{program: `[self.list[2]]` + strings.Repeat(".map(a, a + a)", 26) + ".size()", wantErr: "cost limit"},
		{program: `[self.list]` + strings.Repeat(".map(a, a + a)", 26) + ".size()", wantErr: "cost limit"},
		{program: `self.missing`, wantErr: "no such key"},
		{program: `pod.metadata.name`, wantErr: "must be a number"},
		{program: `pod.spec.nodename`, wantErr: "CEL: 1:9: undefined field 'nodename'"},
		{program: `Quantity("lots")`, wantErr: "not a quantity"},
		{program: `Quantity("1e999999999") + Quantity("1")`, wantErr: "not a quantity"},
		{program: `Quantity("1") / 0`, wantErr: "divided by zero"},
		{program: `SinceSecond(self)`, wantErr: "no such overload"},
		{program: strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(i, ", 9) + "true" + strings.Repeat(")", 9), wantErr: "cost limit"},
	} {
		t.Run(fmt.Sprintf("%.60s", test.program), func(t *testing.T) {
			got, err := evalNumber(env, test.program, variables)
			checkResult(t, fmt.Sprintf("%.16g", got), err, test.want, test.wantErr)
		})
	}
}

func evalNumber(env *Env, source string, variables map[string]any) (float64, error) {
	program, err := env.Compile(source)
	if err != nil {
		return 0, err
	}
	result, err := program.Eval(variables)
	if err != nil {
		return 0, err
	}
	return Number(result)
}
