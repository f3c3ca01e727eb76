//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// webhooks is a cluster whose sandbox holds testdata/webhooks.
type webhooks struct{ workloads }

func newWebhooks(t *testing.T, flags string) webhooks {
	t.Helper()
	w := webhooks{workloads{newCluster(t, strings.Fields("--nodes 1 "+flags)...)}}
	if strings.Contains(flags, "--clock virtual") {
		testutil.NoError(t, w.skipYears())
		w.client = w.connect()
	}
	if err := os.CopyFS(string(w.sandbox), os.DirFS("testdata/webhooks")); err != nil {
		t.Fatal(err)
	}
	return w
}

// outcome runs kwokctl with arguments that hold no spaces. It gives "ok: STDOUT" or "failed: ERROR".
func (w webhooks) outcome(args string) string {
	output, err := w.run(strings.Fields(args)...)
	if err != nil {
		return "failed: " + err.Error()
	}
	return "ok: " + output
}

func (w webhooks) outputs(args, pattern string) {
	w.t.Helper()
	if got := w.outcome(args); !regexp.MustCompile("(?s)^" + pattern).MatchString(got) {
		w.t.Fatalf("%s: got %q, want %#q", args, got, pattern)
	}
}

// eventuallyOutputs is for what the API server learns through its own caches.
func (w webhooks) eventuallyOutputs(args, pattern string) {
	w.t.Helper()
	var got string
	if !poll(func() bool {
		got = w.outcome(args)
		return regexp.MustCompile("(?s)^" + pattern).MatchString(got)
	}) {
		w.t.Fatalf("%s: got %q, want %#q", args, got, pattern)
	}
}

func (w webhooks) forward(service, target string) {
	w.t.Helper()
	w.do("annotate --overwrite service " + service + " kwokctl.dev/forward-to=" + target)
}

// advanceIfVirtual shows that the connections which the API server keeps do not stop a virtual clock.
func (w webhooks) advanceIfVirtual(flags string) {
	w.t.Helper()
	if strings.Contains(flags, "--clock virtual") {
		w.kwokctl("clock", "advance", "2m")
	}
}

func TestForwarding(t *testing.T) {
	t.Parallel()
	const tryWidget = "kubectl create -f widget.yaml --dry-run=server -o jsonpath={.metadata.labels.mutated}"
	for name, flags := range map[string]string{
		"embedded":                   "",
		"virtual clock":              "--clock virtual",
		"child that calls endpoints": "--runtime binary --extra-args kube-apiserver=enable-aggregator-routing=true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWebhooks(t, flags)
			w.outputs("get webhook-certs --service default/operator --dir certs", "failed: .*there is no Service default/operator")
			w.do("apply -f operator.yaml")
			w.eventuallyOutputs(tryWidget, "failed: .*no program serves Service default/operator.*forward-to=.*--unserved-webhooks skip")

			w.outputs("get webhook-certs --service operator --dir certs", "failed: .*want NAMESPACE/NAME")
			w.outputs("get webhook-certs --service default/operator --dir widget.yaml", "failed: .*give a --dir")
			w.outputs("--dry-run get webhook-certs --service default/operator --dir certs", "ok: (# [^\n]*\n){5}$")
			if _, err := os.Stat(filepath.Join(string(w.sandbox), "certs")); err == nil {
				t.Fatal("a dry run or a refusal has made the directory")
			}
			w.outputs("get webhook-certs --service default/operator --dir certs", "ok: $")
			w.outputs("kubectl get validatingwebhookconfiguration operator -o jsonpath={.webhooks[?(@.clientConfig.caBundle)].name}", "ok: validate.operator.test$")
			first := w.serveOperator("first")
			w.forward("operator", first.Listener.Addr().String())

			w.eventuallyOutputs(tryWidget, "ok: first$")
			w.do("create -f widget.yaml")
			w.eventuallyOutputs("kubectl get widgets.v2.operator.test good -o jsonpath={.converted}", "ok: first$")
			w.eventuallyOutputs("kubectl get --raw /apis/aggregated.test/v1/greetings", "ok: first greets kwok-admin$")
			w.outputs("kubectl get --raw /api/v1/namespaces/default/services/https:operator:https/proxy/apis/aggregated.test/v1/greetings", "ok: first greets")
			w.do("delete -f widget.yaml")
			w.advanceIfVirtual(flags)

			// The first still answers on the connections that the API server keeps.
			second := w.serveOperator("second")
			w.forward("operator", strings.Replace(second.Listener.Addr().String(), "127.0.0.1", "localhost", 1))
			w.eventuallyOutputs(tryWidget, "ok: second$")
			second.Close()
			w.eventuallyOutputs(tryWidget, "failed: .*connection refused.*start the program")
			w.forward("operator", "9443")
			w.outputs(tryWidget, "failed: .*want HOST:PORT")
			// Were the guard to let it pass, this would reach the test's own server on loopback.
			w.forward("operator", strings.Replace(first.Listener.Addr().String(), "127.0.0.1", "0.0.0.0", 1))
			w.outputs(tryWidget, "failed: .*only loopback is allowed.*--forward-allow")
		})
	}
}

func TestChartWithUnservedWebhooks(t *testing.T) {
	t.Parallel()
	const (
		createIssuer  = "kubectl create -f issuer.yaml --dry-run=server"
		createIngress = "kubectl create ingress web --rule web.test/=web:80 --dry-run=server"
		createQuota   = "kubectl create quota few --hard pods=9 --dry-run=server"
	)
	t.Run("fail", func(t *testing.T) {
		t.Parallel()
		w := newWebhooks(t, "")
		w.helmCommand()("install gates ./chart -n gates --create-namespace --wait")
		for _, create := range []string{createIssuer, createIngress, createQuota} {
			w.outputs(create, "failed: .*no program serves Service gates/.*kwokctl.dev/forward-to=.*--unserved-webhooks skip")
		}
	})
	for _, runtime := range []string{"embedded", "binary"} {
		t.Run("skip "+runtime, func(t *testing.T) {
			t.Parallel()
			w := newWebhooks(t, "--unserved-webhooks skip --runtime "+runtime)
			helm := w.helmCommand()
			helm("install gates ./chart -n gates --create-namespace --wait")
			for _, create := range []string{createIssuer, createIngress, createIngress, createQuota} {
				w.outputs(create, "ok: ")
			}
			const want = "[{gates/certs /mutate [webhook.certs.test] 1} {gates/certs /validate [webhook.certs.test] 1} " +
				"{gates/ingress /networking/v1/ingresses [validate.ingress.test] 2} {gates/policy / [validate.policy.test] 1}]"
			if got := w.skipped(); got != want {
				t.Errorf("the skipped calls are\n%s, want\n%s", got, want)
			}
			w.outputs("report --out -", "ok: .*Skipped webhooks.*validate.ingress.test")

			// The upgrade replaces a bundle that the daemon has added to.
			helm("upgrade gates ./chart -n gates --wait --set issuer=true")
			w.outputs(createQuota, "ok: ")

			// A webhook that is served is not skipped, nor is a conversion.
			w.kwokctl("get", "webhook-certs", "--service", "gates/certs", "--dir", "certs")
			w.forward("certs -n gates", w.serveOperator("local").Listener.Addr().String())
			w.outputs(createIssuer, "failed: .*local says no")
			w.do("apply -f operator.yaml")
			w.eventuallyOutputs("kubectl create -f widget.yaml", "ok: ")
			w.outputs("kubectl get widgets.v2.operator.test good", "failed: .*only admission can be skipped.*forward-to=")
		})
	}
}

func (w webhooks) skipped() string {
	w.t.Helper()
	output, err := w.run("report", "-o", "json")
	var report struct {
		SkippedWebhooks []struct {
			Service, Path string
			Webhooks      []string
			Calls         int
		}
	}
	if err == nil {
		err = json.Unmarshal([]byte(output), &report)
	}
	if err != nil {
		w.t.Fatal(err)
	}
	return fmt.Sprint(report.SkippedWebhooks)
}
