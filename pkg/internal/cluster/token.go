package cluster

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// tokenLifetime is long because nothing renews a token in a kubeconfig.
const tokenLifetime = 365 * 24 * time.Hour

// accountToken has the API server issue a token of a ServiceAccount.
func (c *Cluster) accountToken(ctx context.Context, account types.NamespacedName) (string, error) {
	client, err := c.client()
	if err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	issued, err := client.CoreV1().ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) {
		return "", fmt.Errorf("there is no ServiceAccount %s (%w): apply the manifests that define it, or run %s",
			account, err, c.commandFor("kubectl", "create", "serviceaccount", account.Name, "-n", account.Namespace))
	}
	if err != nil {
		return "", c.explainRefusal(ctx, fmt.Errorf("request a token of ServiceAccount %s: %w", account, err))
	}
	return issued.Status.Token, nil
}
