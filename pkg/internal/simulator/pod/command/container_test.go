package command

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestForContainer(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web-0", Labels: map[string]string{"batch.kubernetes.io/job-completion-index": "2"}}}
	const secret = `env: [{name: S, valueFrom: {secretKeyRef: {name: s, key: k}}}, {name: T, value: "x$(S)"}], `
	for _, test := range []struct{ name, container, want string }{
		{"no command", ``, lost},
		{"arguments of an entrypoint", `args: [test]`, lost},
		{"a command in the arguments", `args: [sleep, "3"]`, "0 after 3s"},
		{"references", `env: [{name: A, value: a}, {name: B, value: "$(A)$(C)"}], command: [echo], args: ["$(B) $$(A)"]`, "0 after 0s | 0s a$(C) $(A)"},
		{"host name", `command: [sh, -c, "echo ${HOSTNAME##*-} $(hostname)"]`, "0 after 0s | 0s 0 web-0"},
		{"completion index", `command: [sh, -c, "exit $JOB_COMPLETION_INDEX"], env: [{name: JOB_COMPLETION_INDEX,
			valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-completion-index']"}}}]`, "2 after 0s"},
		{"resources", `command: [sleep, $(C)], resources: {limits: {cpu: 1500m}},
			env: [{name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]`, "0 after 2s"},
		{"secret not used", secret + `command: [sh, -c, "S=1; sleep $S"]`, "0 after 1s"},
		{"secret in the shell", secret + `command: [sh, -c, "sh -c 'test -n \"${T:+1}\"'"]`, lost},
		{"secret in arithmetic", secret + `command: [sh, -c, "((S))"]`, lost},
		{"secret in the command", secret + `command: [echo, $(S)]`, lost},
		{"secret in a listing", secret + `command: [env]`, lost},
		{"envFrom used", `envFrom: [{prefix: P_}], command: [sh, -c, "exit ${P_A:-0}"]`, lost},
		{"envFrom not used", `envFrom: [{prefix: P_}], command: [sh, -c, "exit ${A:-4}"]`, "4 after 0s"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var container corev1.Container
			if err := yaml.UnmarshalStrict([]byte("{"+test.container+"}"), &container); err != nil {
				t.Fatal(err)
			}
			if got := summary(ForContainer(pod, &container)); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
