//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// helmVariable names the program that .ci/helm installs.
const helmVariable = "KWOKCTL_TEST_HELM"

// needHelm returns that program. Without it, it skips the test, or under CI fails it.
func needHelm(t *testing.T) string {
	t.Helper()
	program := os.Getenv(helmVariable)
	if program == "" {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("this test needs Helm: export %s=$(.ci/helm)", helmVariable)
	}
	return program
}

// workloads is a cluster that is driven with the manifests in testdata/workloads.
type workloads struct{ cluster }

func TestWorkloads(t *testing.T) {
	t.Parallel()
	// The Services' range takes the start of the load balancers'.
	shared := newCluster(t, "--config", workloadFile(t, "cluster.yaml"), "--service-cidr", "198.18.0.0/24")
	for _, part := range []struct {
		name string
		run  func(workloads)
	}{
		{"volumes", workloads.volumes},
		{"helm", workloads.helm},
		{"load balancers", workloads.loadBalancers},
		{"default class", workloads.defaultClass},
	} {
		t.Run(part.name, func(t *testing.T) {
			part.run(workloads{cluster{sandbox: shared.sandbox, client: shared.client, t: t}})
		})
	}
}

func workloadFile(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", "workloads", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// do runs kubectl with arguments that hold no spaces.
func (w workloads) do(args string) {
	w.t.Helper()
	w.kwokctl(strings.Fields("kubectl " + args)...)
}

func (w workloads) apply(name string) {
	w.t.Helper()
	w.kwokctl("kubectl", "apply", "-f", workloadFile(w.t, name))
}

// shows waits until a JSONPath template gives want for some objects.
func (w workloads) shows(objects, template, want string) {
	w.t.Helper()
	var (
		got string
		err error
	)
	if !poll(func() bool {
		got, err = w.run(append(strings.Fields("kubectl get "+objects), "-o", "jsonpath="+template)...)
		return err == nil && got == want
	}) {
		w.t.Fatalf("%s of %s: got %q and error %v, want %q", template, objects, got, err, want)
	}
}

func (w workloads) restartSimulator() {
	w.t.Helper()
	w.kwokctl("stop", "component", "kwok-controller")
	w.kwokctl("start", "component", "kwok-controller")
}

func (w workloads) volumes() {
	w.apply("storage.yaml")
	w.shows("statefulset db", "{.status.readyReplicas}", "2")
	w.shows("pvc", "{range .items[*]}{.metadata.name}={.status.phase}{.status.capacity.storage} {end}",
		"data-db-0=Bound3Gi data-db-1=Bound3Gi foreign=Pending kept=Bound1Gi prebound=Pending unused=Pending ")
	const volumes = "pv --sort-by .spec.claimRef.name"
	w.shows(volumes, "{range .items[*]}{.spec.claimRef.name}={.spec.nodeAffinity..values[0]} {end}", "data-db-0=b data-db-1=b kept=a ")
	w.shows("volumeattachments", "{.items}", "[]")

	w.do(`patch pvc data-db-0 -p {"spec":{"resources":{"requests":{"storage":"5Gi"}}}}`)
	w.shows("pvc data-db-0", "{.status.capacity.storage}", "5Gi")
	w.shows(volumes, "{.items[*].spec.capacity.storage}", "5Gi 3Gi 1Gi")

	w.do("delete statefulset/db pvc/kept pvc/data-db-0 pvc/data-db-1 --wait=false")
	w.shows("pv", "{range .items[*]}{.spec.claimRef.name}={.status.phase}{end}", "kept=Released")
}

func (w workloads) loadBalancers() {
	const addresses = "{range .items[*]}{.metadata.name}={.status.loadBalancer.ingress[*].ip} {end}"
	const services = "services --field-selector metadata.name!=kubernetes"
	// A new simulator starts at the first address, whichever the tests before have used.
	w.restartSimulator()
	w.apply("services.yaml")
	w.shows(services, addresses, "a-classed= b-asking=192.0.2.7 c-plain=198.18.1.0 ")

	w.restartSimulator()
	w.do("create service loadbalancer d-later --tcp 80")
	w.do(`patch service b-asking -p {"spec":{"type":"NodePort"}}`)
	w.shows(services, addresses, "a-classed= b-asking= c-plain=198.18.1.0 d-later=198.18.1.1 ")
}

func (w workloads) defaultClass() {
	const defaults = `{.items[?(@.metadata.annotations.storageclass\.kubernetes\.io/is-default-class=="true")].metadata.name}`
	w.shows("storageclasses", defaults, "virtual")
	w.apply("standard.yaml")
	w.shows("storageclasses", defaults, "standard")

	w.do("delete storageclasses --all")
	w.restartSimulator()
	w.shows("storageclasses", "{.items}", "[]")
}

// helmCommand returns what runs Helm, with arguments that hold no spaces.
func (w workloads) helmCommand() func(args string) {
	program := needHelm(w.t)
	return func(args string) {
		w.t.Helper()
		ctx, cancel := context.WithTimeout(w.t.Context(), waitTimeout)
		defer cancel()
		command := exec.CommandContext(ctx, program, strings.Fields(args)...)
		command.Dir, command.Env = string(w.sandbox), w.env()
		if output, err := command.CombinedOutput(); err != nil {
			w.t.Fatalf("helm %s: %v\n%s", args, err, output)
		}
	}
}

func (w workloads) helm() {
	helm := w.helmCommand()
	helm("create web")
	hook, err := os.ReadFile(workloadFile(w.t, "hook.yaml"))
	if err == nil {
		err = os.WriteFile(filepath.Join(string(w.sandbox), "web", "templates", "hook.yaml"), hook, 0o644)
	}
	if err != nil {
		w.t.Fatal(err)
	}

	const deployment, state = "deployment web -n helm", "{.status.readyReplicas} {..image}"
	helm("install web ./web -n helm --create-namespace --wait --set image.tag=1")
	w.shows(deployment, state, "1 nginx:1")
	helm("upgrade web ./web -n helm --wait --set image.tag=2,replicaCount=3,service.type=LoadBalancer")
	w.shows(deployment, state, "3 nginx:2")
	w.shows("jobs -n helm", "{.items[*].status.succeeded}", "1 1")
	helm("rollback web 1 -n helm --wait")
	w.shows(deployment, state, "1 nginx:1")
	helm("uninstall web -n helm --wait")
	w.shows("deployments,services,pods -n helm -l app.kubernetes.io/name=web", "{.items}", "[]")
}
