//go:build e2e

package e2e

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// podOperatorVariable makes the test binary an operator of that name, for a pod to run.
const podOperatorVariable = "KWOKCTL_TEST_OPERATOR_NAME"

// runOperator also answers DNS queries with its name, as busybox has no server for UDP. It returns only on a failure.
func runOperator(name string) error {
	failed := make(chan error)
	go func() {
		failed <- dns.ListenAndServe(":5353", "udp", dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			reply := new(dns.Msg).SetReply(query)
			reply.Answer = []dns.RR{&dns.TXT{Hdr: dns.RR_Header{Name: query.Question[0].Name, Rrtype: dns.TypeTXT, Class: dns.ClassINET}, Txt: []string{name}}}
			_ = w.WriteMsg(reply)
		}))
	}()
	go func() {
		failed <- http.ListenAndServeTLS(":9443", "/certs/tls.crt", "/certs/tls.key", operatorHandler(name))
	}()
	return <-failed
}

func TestWebhooksInRunningPods(t *testing.T) {
	t.Parallel()
	root := busyboxRoot(t)
	if mustChangeUser() {
		rerunAsOrdinaryUser(t)
		return
	}
	const (
		tryWidget = "kubectl create -f widget.yaml --dry-run=server -o jsonpath={.metadata.labels.mutated}"
		getBundle = "kubectl get mutatingwebhookconfiguration operator -o jsonpath={.webhooks[0].clientConfig.caBundle}"
		greetings = "/apis/aggregated.test/v1/greetings"
	)
	for name, flags := range map[string]string{
		"embedded":                   "",
		"virtual clock":              "--clock virtual",
		"child that calls endpoints": "--runtime binary --extra-args kube-apiserver=enable-aggregator-routing=true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWebhooks(t, flags+" --unserved-webhooks skip --run-image busybox="+root+" --run-image operator.test/running="+testutil.Must(os.Executable())(t))
			w.do("apply -f operator.yaml")
			w.kwokctl("get", "webhook-certs", "--service", "default/operator", "--dir", "certs")
			w.eventuallyOutputs(tryWidget, "ok: $")

			// The pod waits for its Secret. The Service is no longer skipped, and trusts only the cluster's CA again.
			w.do("patch deployment operator --patch-file running.yaml")
			w.outputs(tryWidget, "failed: .*(no running pod of|no endpoints available)")
			authority := "ok: " + base64.StdEncoding.EncodeToString(testutil.Must(os.ReadFile(filepath.Join(string(w.sandbox), "certs", "ca.crt")))(t))
			if !poll(func() bool { return w.outcome(getBundle) == authority }) {
				t.Fatalf("the bundle is %s, want %s", w.outcome(getBundle), authority)
			}

			w.do("create secret tls certs --cert certs/tls.crt --key certs/tls.key")
			w.do("rollout status deployment operator --timeout 2m")
			if flags == "" {
				w.outputs(tryWidget, "ok: pod$")
			}
			// With aggregator routing, the API server itself waits for the EndpointSlice.
			w.eventuallyOutputs(tryWidget, "ok: pod$")
			w.do("create -f widget.yaml")
			w.eventuallyOutputs("kubectl get widgets.v2.operator.test good -o jsonpath={.converted}", "ok: pod$")
			w.do("delete -f widget.yaml")
			w.eventuallyOutputs("kubectl get --raw "+greetings, "ok: pod greets kwok-admin$")
			w.eventuallyOutputs("kubectl get --raw /api/v1/namespaces/default/services/https:operator:https/proxy"+greetings, "ok: pod greets")
			w.advanceIfVirtual(flags)

			w.do("expose deployment operator --name names --protocol UDP --port 53 --target-port 5353")
			w.do("run client --image busybox --command -- sleep 1000")
			w.do("wait pod client --for condition=Ready --timeout 2m")
			w.outputs("kubectl exec client -- nslookup -type=txt any.test. names", `ok: .*"pod"`)

			// An annotation wins, also over the connections that the API server keeps.
			local := w.serveOperator("local")
			w.forward("operator", strings.TrimPrefix(local.URL, "https://"))
			w.eventuallyOutputs(tryWidget, "ok: local$")
			w.do("annotate service operator kwokctl.dev/forward-to-")
			w.eventuallyOutputs(tryWidget, "ok: pod$")

			w.do("scale deployment operator --replicas 0")
			w.eventuallyOutputs(tryWidget, "failed: .*(no running pod of|no endpoints available)")
		})
	}
}
