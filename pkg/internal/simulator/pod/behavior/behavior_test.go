package behavior

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

func behaviorOf(t *testing.T, defaults Defaults, annotations string, specs ...string) (Pod, []string) {
	t.Helper()
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {name: web, namespace: demo, labels: {app: web}, annotations: {`+annotations+`}}
spec:
  initContainers: [{name: init, image: "busybox:1"}]
  containers: [{name: app, image: "example.test/team/app:1", command: [sh, -c, "echo a; sleep 5; echo b; exit 3"]}]`), &pod); err != nil {
		t.Fatal(err)
	}
	rules := make([]*v1alpha1.PodRule, len(specs))
	for i, spec := range specs {
		if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: r%d}, spec: {%s}}", i, spec), &rules[i]); err != nil {
			t.Fatal(err)
		}
	}
	return For(&pod, Compile(rules), defaults)
}

func TestPrecedence(t *testing.T) {
	for _, test := range []struct {
		name, annotations string
		rules             []string
		// want has the run time and exit code of the init container and of the other.
		want, problem string
	}{
		{name: "defaults", want: "0s/0 forever/0"},
		{name: "a rule spares init containers", rules: []string{"runTime: 9s, exitCode: 2"}, want: "0s/0 9s/2"},
		{name: "unless it names their image", rules: []string{"images: ['busybox*'], runTime: 9s"}, want: "9s/0 forever/0"},
		{name: "a star spans slashes", rules: []string{"images: ['*/app:*'], runTime: 9s"}, want: "0s/0 9s/0"},
		{name: "other pods' rules", rules: []string{"namespaces: [x], runTime: 1s", "selector: {matchLabels: {app: db}}, runTime: 1s"}, want: "0s/0 forever/0"},
		{name: "the first name wins", rules: []string{"runTime: 2s", "runTime: 1s, exitCode: 2"}, want: "0s/0 2s/2"},
		{name: "annotations win", annotations: "kwokctl.dev/run-time: 3s", rules: []string{"runTime: 1s"}, want: "0s/0 3s/0"},
		{name: "a container's annotation wins", annotations: "kwokctl.dev/run-time: 3s, kwokctl.dev/run-time.app: 4s", want: "0s/0 4s/0"},
		{name: "a reason brings its code", annotations: "kwokctl.dev/exit-reason: OOMKilled", want: "0s/0 0s/137"},
		{name: "no chance of failure", rules: []string{"exitCode: 1, failurePercent: 0"}, want: "0s/0 forever/0"},
		{name: "a followed command", rules: []string{"followCommands: true"}, want: "0s/0 5s/3"},
		{name: "a rule wins over it", rules: []string{"followCommands: true, exitCode: 0"}, want: "0s/0 5s/0"},
		{name: "a bad value leaves the rule's", annotations: "kwokctl.dev/run-time: soon", rules: []string{"runTime: 1s"}, want: "0s/0 1s/0", problem: `run-time: want a duration`},
		{name: "a misspelt setting", annotations: "kwokctl.dev/runtime: 1s", want: "0s/0 forever/0", problem: "unknown setting"},
		{name: "the mark of a fault is no setting", annotations: "kwokctl.dev/held-by-fault: 'true'", want: "0s/0 forever/0"},
		{name: "a misspelt container", annotations: "kwokctl.dev/run-time.ap: 1s", want: "0s/0 forever/0", problem: `no container "ap"`},
		{name: "a huge quantity", annotations: "kwokctl.dev/usage-cpu: '1e999999999x'", want: "0s/0 forever/0", problem: "want a quantity"},
		{name: "a usage that would overflow is refused", rules: []string{`usage: {memory: "9e99"}`}, want: "0s/0 forever/0", problem: "up to 1Pi"},
		{name: "a bad rule sets nothing", rules: []string{"runTime: 5s..1s, exitCode: 1"}, want: "0s/0 forever/0", problem: "PodRule r0: spec.runTime"},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod, problems := behaviorOf(t, Defaults{}, test.annotations, test.rules...)
			first, second := pod.Run("init", 0), pod.Run("app", 0)
			got := strings.ReplaceAll(fmt.Sprintf("%s/%d %s/%d", first.RunTime, first.ExitCode, second.RunTime, second.ExitCode), Forever.String(), "forever")
			if told := strings.Join(problems, "\n"); got != test.want || !strings.Contains(told, test.problem) || test.problem == "" && told != "" {
				t.Errorf("got %s and %q, want %s and %q", got, told, test.want, test.problem)
			}
		})
	}
}

func TestRandomChoicesFollowTheSeed(t *testing.T) {
	draw := func(seed int64) (runs [1000]Run) {
		pod, _ := behaviorOf(t, Defaults{Seed: seed}, "", "runTime: 1s..3s, exitCode: 1, failurePercent: 30")
		for i := range runs {
			runs[i] = pod.Run("app", int32(i))
		}
		return runs
	}
	runs := draw(1)
	if runs != draw(1) || runs == draw(2) {
		t.Error("the draws do not depend on the seed alone")
	}
	var failures, short int
	for _, run := range runs {
		failures += int(run.ExitCode)
		if run.RunTime < time.Second || run.RunTime > 3*time.Second {
			t.Fatalf("run time %s is out of range", run.RunTime)
		} else if run.RunTime < 2*time.Second {
			short++
		}
	}
	if failures < 250 || failures > 350 || short < 450 || short > 550 {
		t.Errorf("of 1000 runs, %d fail and %d are in the lower half", failures, short)
	}
}

func TestUsageAndLog(t *testing.T) {
	for _, test := range []struct{ name, annotations, rule, want string }{
		{"defaults", "", "", "1m 1Mi [] false"},
		{"a rule", "", `usage: {cpu: 2}, log: "x\r\ny\n"`, "2 1Mi [{0s x} {0s y}] true"},
		{"kwok's annotation", "kwok.x-k8s.io/usage-cpu: 3m", "usage: {cpu: 2, memory: 1Gi}", "3m 1Gi [] false"},
		{"ours over kwok's", "kwok.x-k8s.io/usage-cpu: 3m, kwokctl.dev/usage-cpu: 4m", "", "4m 1Mi [] false"},
		{"a command's output", "", "followCommands: true", "1m 1Mi [{0s a} {5s b}] true"},
		{"cut short", "", "followCommands: true, runTime: 1s", "1m 1Mi [{0s a}] true"},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod, _ := behaviorOf(t, Defaults{}, test.annotations, test.rule)
			usage, _ := pod.Usage("app", nil)
			lines, has := pod.Log("app", 0)
			if got := fmt.Sprint(usage.Cpu(), usage.Memory(), lines, has); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
