package access

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
)

// tokenLifetime is long because nothing renews a token in a kubeconfig.
const tokenLifetime = 365 * 24 * time.Hour

// accountToken requests a token for a ServiceAccount.
func accountToken(ctx context.Context, c *handle.Cluster, account types.NamespacedName) (string, error) {
	client, err := c.Client()
	if err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	issued, err := client.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		if details := status.Status().Details; details != nil && details.Kind == "namespaces" {
			return "", fmt.Errorf("there is no namespace %q: apply the manifests that define it, or see %s", account.Namespace, c.CommandFor("kubectl", "get", "namespaces"))
		}
		return "", fmt.Errorf("there is no ServiceAccount %s: apply the manifests that define it, or run %s",
			account, c.CommandFor("kubectl", "create", "serviceaccount", account.Name, "-n", account.Namespace))
	}
	if err != nil {
		return "", c.ExplainRefusal(ctx, fmt.Errorf("request a token of ServiceAccount %s: %w", account, err))
	}
	return issued.Status.Token, nil
}
