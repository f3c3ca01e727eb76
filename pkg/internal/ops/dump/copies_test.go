package dump

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// In each object, COPY is a Secret's value that must be masked, and postgres the same value where it must stay.
func TestCopies(t *testing.T) {
	for name, object := range map[string]string{
		"a workload": `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: postgres
  labels: {app: postgres}
  annotations:
    meta.helm.sh/release-name: postgres
    container.apparmor.security.beta.kubernetes.io/db: localhost/postgres
    example.test/login: COPY
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"postgres"},"spec":{"args":["COPY"]}}
spec:
  selector: {matchLabels: {app: postgres}}
  template:
    spec:
      serviceAccount: postgres
      tolerations: [{key: postgres, value: postgres}]
      containers:
      - name: postgres
        image: postgres:16
        args: [--user=COPY]
        env: [{name: A, value: COPY}, {name: B, valueFrom: {secretKeyRef: {name: postgres, key: postgres}}}]
        volumeMounts: [{name: data, mountPath: /var/lib/postgres}]
        livenessProbe: {httpGet: {path: "/?user=COPY", httpHeaders: [{name: User, value: COPY}]}}
status:
  conditions: [{message: ReplicaSet postgres-5d4f has progressed}]`,
		"a ConfigMap": `{apiVersion: v1, kind: ConfigMap, metadata: {name: postgres}, data: {name: COPY}}`,
		"a message":   `{apiVersion: v1, kind: Pod, metadata: {name: web}, status: {message: login with COPY failed}}`,
		"a CRD":       `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {properties: {args: [postgres]}}}`,
		"a custom resource": `
apiVersion: example.test/v1
kind: Database
metadata: {name: postgres}
spec: {username: COPY, key: COPY, imageName: postgres, from: {name: login, key: postgres}, podSelector: {app: postgres}}`,
	} {
		t.Run(name, func(t *testing.T) {
			read := func(copyAs string) (decoded map[string]any) {
				if err := yaml.Unmarshal([]byte(strings.ReplaceAll(object, "COPY", copyAs)), &decoded); err != nil {
					t.Fatal(err)
				}
				return decoded
			}
			got := read("postgres")
			for _, found := range NewMask([]string{"postgres"}).Copies(got) {
				found.Set(found.Masked)
			}
			if diff := cmp.Diff(read(Redacted), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestEncodedCopies(t *testing.T) {
	binary, secret := map[string]any{"file": "eD1wb3N0Z3Jlcw=="}, map[string]any{"pin": "MTI="}
	NewMask([]string{"postgres"}).redact(map[string]any{"items": []any{
		map[string]any{"kind": "ConfigMap", "binaryData": binary}, map[string]any{"kind": "Secret", "data": secret},
	}})
	if binary["file"] != "eD1SRURBQ1RFRA==" || secret["pin"] != Redacted {
		t.Errorf("got %v and %v", binary, secret)
	}
}
