package daemon

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// ensureSystemNamespaces does the work of the API server's own controller, which may never run: its post-start hook
// asks for the informer of namespaces while another hook starts the informers, unless an admission plugin has asked before.
func (l *launcher) ensureSystemNamespaces(ctx context.Context) error {
	if !l.plan.AdmissionIsCustom {
		return nil
	}
	client, err := newClient(l, kubernetes.NewForConfig)
	if err != nil {
		return err
	}
	namespaces := client.CoreV1().Namespaces()
	for _, name := range []string{metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, metav1.NamespaceDefault} {
		_, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{FieldManager: componentname.KubeApiserver})
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create namespace %s: %w", name, err)
		}
	}
	return nil
}
