//go:build e2e

package main

import (
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/kwokctl/kwokctl/pkg/kwoktest"
)

// The manifests are applied as they are, and the operator has only the rights that they give it.
func TestWithKwoktest(t *testing.T) {
	t.Parallel()
	const service = "site-system/webhook"
	cluster := kwoktest.New(t, kwoktest.WithNodes(3), kwoktest.WithManifests("config"), kwoktest.WithWebhooks(service))

	kubeconfig, err := cluster.Kwokctl(t.Context(), "get", "kubeconfig", "--service-account", "site-system/operator")
	must(t, err)
	asOperator, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	must(t, err)

	serving := cluster.Webhook(service)
	startOperator(t, asOperator, webhook.Options{Host: serving.Host, Port: serving.Port, CertDir: serving.CertDir})
	testSites(t, cluster.Config)
}
