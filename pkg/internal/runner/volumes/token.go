package volumes

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// maxTokenAge is the age at which a token is renewed even if most of its life is left.
const maxTokenAge = 24 * time.Hour

// token is a ServiceAccount's token that is bound to a pod.
type token struct {
	value string
	// These times have no monotonic reading, as that clock stops while the machine sleeps.
	renewAt, expiresAt time.Time
}

// token returns the token for source, which it renews after 80% of its life, as the API promises.
func (s *Set) token(ctx context.Context, pod *corev1.Pod, source *corev1.ServiceAccountTokenProjection) (string, error) {
	current, now := s.tokens[source], time.Now().Round(0)
	if now.Before(current.renewAt) {
		return current.value, nil
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: source.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	if source.Audience != "" {
		request.Spec.Audiences = []string{source.Audience}
	}
	issued, err := s.manager.options.Client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		if now.Before(current.expiresAt) {
			return current.value, nil
		}
		return "", fmt.Errorf("failed to fetch token: %w", err)
	}
	// A token lasts by the real clock, while the time in the status is the cluster's.
	life := time.Duration(ptr.Deref(issued.Spec.ExpirationSeconds, 0)) * time.Second
	s.tokens[source] = token{value: issued.Status.Token, renewAt: now.Add(min(life/5*4, maxTokenAge)), expiresAt: now.Add(life)}
	return issued.Status.Token, nil
}
