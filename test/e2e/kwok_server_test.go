//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"
)

// TestKwokExecNeedsPermission calls the server of the program kwok as an API server does.
func TestKwokExecNeedsPermission(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--disable=kwok-controller,kube-controller-manager,kube-scheduler", "--simulate-metrics=false")
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, create, named := t.Context(), metav1.CreateOptions{}, metav1.ObjectMeta{Name: "default"}
	check(c.client.CoreV1().Nodes().Create(ctx, &corev1.Node{ObjectMeta: named}, create))
	check(c.client.CoreV1().Pods("default").Create(ctx, &corev1.Pod{
		ObjectMeta: named, Spec: corev1.PodSpec{NodeName: named.Name, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}, create))
	check(c.client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "allowed"}},
		RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "system:kubelet-api-admin"},
	}, create))

	port, err := newPortSource().take()
	check(nil, err)
	kwok := exec.CommandContext(ctx, "kwok", "--manage-all-nodes", "--config=-", "--server-address=127.0.0.1:"+port)
	kwok.Env, kwok.Stdin, kwok.Stderr = c.env(), strings.NewReader("kind: ClusterExec\nspec: {execs: [{local: {}}]}\n"), t.Output()
	kwok.Cancel = func() error { return kwok.Process.Signal(os.Interrupt) }
	check(nil, kwok.Start())
	t.Cleanup(func() {
		if _ = kwok.Wait(); !kwok.ProcessState.Success() {
			t.Errorf("kwok ended with %s", kwok.ProcessState)
		}
	})
	status := func(scheme, path string) int {
		client := http.Client{Timeout: waitTimeout, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
		response, err := client.Get(scheme + "://127.0.0.1:" + port + path)
		if err != nil {
			return 0
		}
		defer func() { _ = response.Body.Close() }()
		return response.StatusCode
	}
	if !poll(func() bool { return status("http", "/readyz") == http.StatusOK }) {
		t.Fatal("kwok does not become ready")
	}

	target := &url.URL{Scheme: "https", Host: "127.0.0.1:" + port, Path: "/exec/default/default/app", RawQuery: "command=echo&command=hello&output=1"}
	for _, scheme := range []string{"http", "https"} {
		if code := status(scheme, target.RequestURI()); code != http.StatusUnauthorized {
			t.Errorf("%s without a certificate: %d", scheme, code)
		}
	}
	for user, want := range map[string]string{"allowed": "hello\n", "denied": `user "denied" may not create nodes/proxy`} {
		kubeconfig, err := c.run("get", "kubeconfig", "--user", user, "--group", "testers")
		check(nil, err)
		identity, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
		check(nil, err)
		executor, err := remotecommand.NewSPDYExecutor(
			&rest.Config{TLSClientConfig: rest.TLSClientConfig{Insecure: true, CertData: identity.CertData, KeyData: identity.KeyData}}, http.MethodPost, target)
		check(nil, err)
		var output strings.Builder
		ctx, cancel := context.WithTimeout(ctx, waitTimeout)
		if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &output}); err != nil {
			output.WriteString(err.Error())
		}
		cancel()
		if !strings.Contains(output.String(), want) {
			t.Errorf("%s got %q", user, &output)
		}
	}
}
