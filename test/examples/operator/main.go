// Command operator is a small controller-runtime operator. It runs each Site as
// a Deployment, and has a validating and a conversion webhook. Only its tests
// know about kwokctl.
package main

import (
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	v1 "github.com/kwokctl/kwokctl/test/examples/operator/api/v1"
	"github.com/kwokctl/kwokctl/test/examples/operator/api/v1alpha1"
)

func main() {
	var serving webhook.Options
	flag.StringVar(&serving.Host, "webhook-host", "", "Address that the webhooks listen on; by default all")
	flag.IntVar(&serving.Port, "webhook-port", webhook.DefaultPort, "Port that the webhooks listen on")
	flag.StringVar(&serving.CertDir, "cert-dir", "/certs", "Directory of tls.crt and tls.key")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))

	manager, err := newManager(ctrl.GetConfigOrDie(), serving)
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientscheme.AddToScheme(scheme))
	v1.AddToScheme(scheme)
	v1alpha1.AddToScheme(scheme)
	return scheme
}

func newManager(config *rest.Config, serving webhook.Options) (ctrl.Manager, error) {
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:        newScheme(),
		WebhookServer: webhook.NewServer(serving),
		Metrics:       metrics.Options{BindAddress: "0"},
		// Each test has a manager, so one process has several controllers of one name.
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return nil, err
	}
	if err := addController(manager); err != nil {
		return nil, err
	}
	// This also serves /convert, as the scheme has two convertible versions.
	return manager, ctrl.NewWebhookManagedBy(manager, &v1.Site{}).WithValidator(validator{}).Complete()
}
