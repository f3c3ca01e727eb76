//go:build e2e

package main

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/kwokctl/kwokctl/pkg/kwoktest"
)

// An envtest suite moves over with two more fields. It still installs the CRDs and webhooks itself.
func TestWithEnvtest(t *testing.T) {
	t.Parallel()
	environment := &envtest.Environment{
		UseExistingCluster: new(true),
		Config:             kwoktest.New(t, kwoktest.WithNodes(3)).Config,

		Scheme:                newScheme(),
		CRDDirectoryPaths:     []string{"config"},
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"config"}, LocalServingHost: "127.0.0.1"},
	}
	config, err := environment.Start()
	t.Cleanup(func() { must(t, environment.Stop()) })
	must(t, err)

	serving := environment.WebhookInstallOptions
	startOperator(t, config, webhook.Options{Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir})
	testSites(t, config)
}
