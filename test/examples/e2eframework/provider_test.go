//go:build e2e

// Package e2eframework tests through the kwok provider of sigs.k8s.io/e2e-framework, unmodified.
package e2eframework

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/e2e-framework/klient/wait"
	"sigs.k8s.io/e2e-framework/klient/wait/conditions"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/envfuncs"
	"sigs.k8s.io/e2e-framework/pkg/features"
	"sigs.k8s.io/e2e-framework/support/kwok"
)

// A suite would give these steps to Setup and Finish in its TestMain. They are
// called here because Finish drops errors, and this test is about the provider.
func TestKwokProvider(t *testing.T) {
	// Given a path that does not exist, the provider would install kwok's own kwokctl.
	binary, err := exec.LookPath(cmp.Or(os.Getenv("KWOKCTL_BINARY"), "kwokctl"))
	if err != nil {
		t.Fatalf("%v; put kwokctl on PATH, or set KWOKCTL_BINARY", err)
	}
	workDir, logs := t.TempDir(), t.TempDir()
	t.Setenv("KWOK_WORKDIR", workDir)
	t.Setenv("KUBECONFIG", filepath.Join(workDir, "kubeconfig"))

	const name = "example"
	ctx, config := context.Background(), envconf.New().WithNamespace("default")
	do := func(step env.Func) {
		t.Helper()
		if ctx, err = step(ctx, config); err != nil {
			t.Fatal(err)
		}
	}

	do(envfuncs.CreateClusterWithConfig(kwok.NewProvider(), name, "testdata/cluster.yaml", kwok.WithPath(binary)))
	t.Cleanup(func() {
		do(envfuncs.DestroyCluster(name))
		if left, err := exec.Command(binary, "get", "clusters").Output(); err != nil || len(left) > 0 {
			t.Errorf("after DestroyCluster, the clusters are %q (%v)", left, err)
		}
	})

	env.NewWithConfig(config).Test(t, features.New("Deployment").Assess("becomes available", rollOut).Feature())

	do(envfuncs.ExportClusterLogs(name, logs))
	if found, _ := filepath.Glob(filepath.Join(logs, name, "*", "kube-apiserver.log")); len(found) == 0 {
		t.Error("ExportClusterLogs gave no log of the API server")
	}
}

func rollOut(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
	labels := map[string]string{"app": "web"}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace(), Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(4)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "example.test/web:1"}}},
			},
		},
	}
	resources := config.Client().Resources()
	if err := resources.Create(ctx, deployment); err != nil {
		t.Fatal(err)
	}
	available := conditions.New(resources).DeploymentAvailable(deployment.Name, deployment.Namespace)
	if err := wait.For(available, wait.WithInterval(100*time.Millisecond), wait.WithTimeout(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return ctx
}
