//go:build e2e

package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// TestFastPathsChangeNoAnswer runs one scenario on upstream's unmodified programs,
// and on the embedded control plane with and without its fast paths.
func TestFastPathsChangeNoAnswer(t *testing.T) {
	t.Parallel()
	const reference = "--runtime=binary"
	runs := map[string]*scenarioRun{reference: nil, "--fast-paths=false": nil, "--fast-paths=true": nil}
	for flag := range runs {
		runs[flag] = startScenario(t, flag)
	}
	// In turns, so that the three outages pass side by side.
	for _, step := range []func(*scenarioRun){(*scenarioRun).deploy, (*scenarioRun).change, (*scenarioRun).awaitOutage} {
		for _, run := range runs {
			step(run)
		}
	}

	for flag, run := range runs {
		var difference string
		if flag != reference && !poll(func() bool {
			difference = cmp.Diff(runs[reference].outcome(), run.outcome())
			return difference == ""
		}) {
			t.Errorf("%s (-) and %s (+) differ:\n%s", reference, flag, difference)
		}
	}
	// Three empty outcomes would be equal too.
	seen := fmt.Sprint(runs[reference].outcome())
	for _, want := range []string{
		"Pod shop/web-", "FieldsV1", "ReplicaSet FailedCreate",
		"system:kube-scheduler [system:authenticated] ",
		"system:serviceaccount:kube-system:replicaset-controller [system:serviceaccounts system:serviceaccounts:kube-system system:authenticated] with a UID",
		"CREATE pods/binding by system:kube-scheduler",
	} {
		if !strings.Contains(seen, want) {
			t.Errorf("the outcome lacks %q", want)
		}
	}
}

// scenarioRun is one cluster, and the requests that its webhook has seen.
type scenarioRun struct {
	cluster
	flag string
	// ready is when the create ended. Until then, RBAC may refuse requests while its caches fill.
	ready time.Time

	mu       sync.Mutex
	admitted sets.Set[string]
}

func scenarioFile(t *testing.T, name string) string {
	return testutil.Must(filepath.Abs(filepath.Join("testdata", "equivalence", name)))(t)
}

func startScenario(t *testing.T, flag string) *scenarioRun {
	r := &scenarioRun{flag: flag, admitted: sets.New[string]()}
	r.cluster = newCluster(t, flag, "--nodes=4", "--kube-audit-policy", scenarioFile(t, "audit.yaml"), "--apply", scenarioFile(t, "setup.yaml"))
	r.ready = time.Now()
	r.kwokctl("kubectl", "label", "nodes", "node-000000", "node-000001", "node-000002", "pool=main")
	r.kwokctl("kubectl", "label", "nodes", "node-000003", "pool=dark")
	r.recordAdmission()
	return r
}

// recordAdmission has a webhook note every write in the scenario's namespaces.
func (r *scenarioRun) recordAdmission() {
	server := httptest.NewTLSServer(reviewer(func(review *admissionv1.AdmissionReview) error {
		request := review.Request
		review.Response = &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true}
		r.mu.Lock()
		defer r.mu.Unlock()
		if request.Resource.Resource != "events" {
			r.admitted.Insert(fmt.Sprintf("%s %s by %s", request.Operation, filepath.Join(request.Resource.Resource, request.SubResource), describeUser(request.UserInfo)))
		}
		return nil
	}))
	r.t.Cleanup(server.Close)
	testutil.Must(r.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(r.t.Context(), &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "recorder"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:                    "recorder.example.test",
			AdmissionReviewVersions: []string{"v1"},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			TimeoutSeconds:          new(int32(30)),
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: "shop"}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.OperationAll},
				Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"*/*"}, Scope: new(registrationv1.NamespacedScope)},
			}},
		}},
	}, metav1.CreateOptions{}))(r.t)
	r.await("the webhook to be called", func() bool {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
		testutil.Must(r.client.CoreV1().ConfigMaps("shop").Create(r.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))(r.t)
		_, err := r.client.CoreV1().ServiceAccounts("shop").Get(r.t.Context(), "default", metav1.GetOptions{})
		_, rootErr := r.client.CoreV1().ConfigMaps("shop").Get(r.t.Context(), "kube-root-ca.crt", metav1.GetOptions{})
		r.mu.Lock()
		defer r.mu.Unlock()
		called := r.admitted.Len() > 0
		r.admitted.Clear()
		return called && err == nil && rootErr == nil
	})
}

func (r *scenarioRun) await(what string, done func() bool) {
	r.t.Helper()
	if !poll(done) {
		r.t.Fatalf("%s: gave up waiting for %s", r.flag, what)
	}
}

func (r *scenarioRun) kubectl(args ...string) {
	r.t.Helper()
	r.kwokctl(append([]string{"kubectl", "--namespace=shop"}, args...)...)
}

func (r *scenarioRun) deploy() {
	r.kwokctl("kubectl", "apply", "-f", scenarioFile(r.t, "workloads.yaml"))
	r.kubectl("rollout", "status", "deployment/interrupted")
	r.kwokctl("fault", "node", "node-000003", "--type", "outage")
}

func (r *scenarioRun) change() {
	r.kubectl("rollout", "status", "deployment/web", "deployment/collected", "statefulset/db", "daemonset/agent")
	r.kubectl("wait", "--for=condition=Available", "--timeout=90s", "--namespace=temporary", "deployment/passing")
	r.kubectl("rollout", "status", "--namespace=temporary", "statefulset/claims")
	r.kubectl("set", "image", "deployment/web", "statefulset/db", "daemonset/agent", "app=example.test/app:2")
	r.kubectl("delete", "deployment/collected")
	r.kubectl("delete", "--wait=false", "namespace/temporary")
	r.kubectl("rollout", "status", "deployment/web", "statefulset/db", "daemonset/agent")
	r.kubectl("scale", "deployment/web", "--replicas=10")
	if pods := testutil.Must(r.client.CoreV1().Pods("shop").List(r.t.Context(), metav1.ListOptions{LabelSelector: "app=forbidden"}))(r.t); len(pods.Items) > 0 {
		r.t.Errorf("%s: a controller has made a pod that the policy forbids to all but system:masters", r.flag)
	}
}

// awaitOutage checks that the node controller has waited for upstream's grace period, and not for kwok's 200 s.
func (r *scenarioRun) awaitOutage() {
	var ready corev1.NodeCondition
	r.await("the node to be Unknown", func() bool {
		node := testutil.Must(r.client.CoreV1().Nodes().Get(r.t.Context(), "node-000003", metav1.GetOptions{}))(r.t)
		ready = *nodeReady(node)
		return ready.Status == corev1.ConditionUnknown
	})
	lease := testutil.Must(r.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(r.t.Context(), "node-000003", metav1.GetOptions{}))(r.t)
	if silence := ready.LastTransitionTime.Sub(lease.Spec.RenewTime.Time); silence < 49*time.Second || silence > 150*time.Second {
		r.t.Errorf("%s: the node was Unknown after %s of silence", r.flag, silence)
	}
}
