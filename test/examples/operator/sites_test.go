//go:build e2e

package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	v1 "github.com/kwokctl/kwokctl/test/examples/operator/api/v1"
	"github.com/kwokctl/kwokctl/test/examples/operator/api/v1alpha1"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	m.Run()
}

// startOperator runs the operator until the test ends.
func startOperator(t *testing.T, config *rest.Config, serving webhook.Options) {
	t.Helper()
	manager, err := newManager(config, serving)
	must(t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- manager.Start(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })
	eventually(t, func() error { return manager.GetWebhookServer().StartedChecker()(nil) })
}

// testSites is the operator's suite. Its last three steps need the controllers, which envtest's own cluster lacks.
func testSites(t *testing.T, config *rest.Config) {
	ctx := t.Context()
	c, err := client.New(config, client.Options{Scheme: newScheme()})
	must(t, err)
	meta := metav1.ObjectMeta{Namespace: "default", Name: "shop"}

	t.Log("The validating webhook refuses an image with no tag")
	// The API server learns of a new webhook a moment after it is stored.
	eventually(t, func() error {
		err := c.Create(ctx, &v1.Site{ObjectMeta: meta, Spec: v1.SiteSpec{Image: "example.test/shop", Replicas: 1}}, client.DryRunAll)
		switch {
		case err == nil:
			return errors.New("it was accepted")
		case strings.Contains(err.Error(), "is not pinned"):
			return nil
		}
		return err
	})

	t.Log("The conversion webhook turns size into replicas")
	old := &v1alpha1.Site{ObjectMeta: meta, Spec: v1alpha1.SiteSpec{Image: "example.test/shop:1", Size: 5}}
	must(t, c.Create(ctx, old))
	key, site := client.ObjectKeyFromObject(old), &v1.Site{}
	must(t, c.Get(ctx, key, site))
	if site.Spec.Replicas != 5 {
		t.Errorf("size 5 became %d replicas", site.Spec.Replicas)
	}

	t.Log("Its pods are made, scheduled and started")
	eventually(t, func() error {
		if err := c.Get(ctx, key, old); err != nil || old.Status.ReadyReplicas == 5 {
			return err
		}
		return fmt.Errorf("%d of 5 replicas are ready", old.Status.ReadyReplicas)
	})

	t.Log("They go when it shrinks")
	before := site.DeepCopyObject().(*v1.Site)
	site.Spec.Replicas = 2
	must(t, c.Patch(ctx, site, client.MergeFrom(before)))
	awaitPods(t, c, meta.Namespace, 2)

	t.Log("The rest go with it, as it owns their Deployment")
	must(t, c.Delete(ctx, site))
	awaitPods(t, c, meta.Namespace, 0)
}

func awaitPods(t *testing.T, c client.Client, namespace string, want int) {
	t.Helper()
	eventually(t, func() error {
		var pods corev1.PodList
		if err := c.List(t.Context(), &pods, client.InNamespace(namespace)); err != nil || len(pods.Items) == want {
			return err
		}
		return fmt.Errorf("it has %d pods, not %d", len(pods.Items), want)
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
