// Envtesttime starts and stops envtest, with the programs in $KUBEBUILDER_ASSETS, and prints
// its Kubernetes version and the seconds that both took. test/bench compares `kwokctl run` with it.
package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "envtesttime:", err)
		os.Exit(1)
	}
}

func run() error {
	environment := &envtest.Environment{UseExistingCluster: new(false)}
	// Without these, the API server does not start where there is no default route.
	environment.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	began := time.Now()
	config, err := environment.Start()
	if err != nil {
		return fmt.Errorf("%w; KUBEBUILDER_ASSETS must name a directory with etcd and kube-apiserver", err)
	}
	took := time.Since(began)
	version, err := serverVersion(config)
	began = time.Now()
	if err := errors.Join(err, environment.Stop()); err != nil {
		return err
	}
	_, err = fmt.Println(version, (took + time.Since(began)).Seconds())
	return err
}

func serverVersion(config *rest.Config) (string, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", err
	}
	version, err := client.ServerVersion()
	if err != nil {
		return "", err
	}
	return version.GitVersion, nil
}
