package controlplane

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/apps"
	"k8s.io/client-go/informers/core"
	"k8s.io/client-go/informers/internalinterfaces"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/controller-manager/pkg/clientbuilder"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app/options"
)

// spyFactory notes the type of each handler that reaches an informer.
type spyFactory struct {
	informers.SharedInformerFactory
	handlers *[]string
}

func (f spyFactory) Core() core.Interface { return core.New(f, metav1.NamespaceAll, nil) }

func (f spyFactory) Apps() apps.Interface { return apps.New(f, metav1.NamespaceAll, nil) }

func (f spyFactory) InformerFor(kind runtime.Object, build internalinterfaces.NewInformerFunc) cache.SharedIndexInformer {
	return spyInformer{f.SharedInformerFactory.InformerFor(kind, build), f.handlers}
}

type spyInformer struct {
	cache.SharedIndexInformer
	handlers *[]string
}

func (i spyInformer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	*i.handlers = append(*i.handlers, fmt.Sprintf("%T", handler))
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler, options)
}

// Should upstream come to register handlers another way, batches would silently do nothing.
func TestBatchedControllersListenThroughTheBatch(t *testing.T) {
	clients := clientbuilder.SimpleControllerClientBuilder{ClientConfig: &rest.Config{Host: "https://127.0.0.1:1"}}
	var handlers []string
	shared := app.ControllerContext{
		ClientBuilder:   clients,
		InformerFactory: spyFactory{informers.NewSharedInformerFactory(clients.ClientOrDie("informers"), 0), &handlers},
		ComponentConfig: testutil.Must(options.NewDefaultComponentConfig())(t),
		ResyncPeriod:    func() time.Duration { return 0 },
	}
	for name, policy := range batchedControllers() {
		handlers = nil
		built := testutil.Must((&Host{}).buildWithBatch(t.Context(), shared, app.NewControllerDescriptors()[name], policy, &controllerChecks{}))(t)
		ours := strings.Count(fmt.Sprint(handlers), "eventbatch.")
		if len(built) != 1 || ours == 0 || ours != len(handlers) {
			t.Errorf("%s: %d controllers have the handlers %v", name, len(built), handlers)
		}
	}
}
