package access

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/webhook"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

// WebhookCerts writes a serving certificate for a Service into dir, and makes the objects that refer to the Service trust it.
func WebhookCerts(ctx context.Context, c *handle.Cluster, service types.NamespacedName, dir string) error {
	client, err := handle.NewClient(c, dynamic.NewForConfig)
	if err != nil {
		return err
	}
	referrers, err := webhook.Referrers(ctx, client, service)
	if err == nil && len(referrers) == 0 {
		err = explainNoReferrers(ctx, c, service)
	}
	if err != nil {
		return err
	}
	authority, err := pki.Dir(c.Dir.PKI()).Load(pki.CA)
	if err != nil {
		return err
	}
	if c.InContainer() {
		c.Console.Warn(forward.ConfinedAdvice)
	}
	files := "tls.crt, tls.key and ca.crt to " + ui.Command(dir)
	steps := []step.Step{step.Func(func() error {
		if err := writeServingPair(dir, authority, service); err != nil {
			return fmt.Errorf("write the certificate: %w; give a --dir that you can write to", err)
		}
		c.Console.Info("Wrote " + files)
		return nil
	}, step.Comment("Write "+files))}
	for _, referrer := range referrers {
		title := "Making " + referrer.Kind + " " + referrer.Name + " trust the certificate"
		steps = append(steps, step.Step{Title: title, Script: []string{step.Comment(title)}, Do: func(ctx context.Context, _ step.Progress) error {
			return referrer.Trust(ctx, client, authority.CertPEM)
		}})
	}
	return c.Run(ctx, steps...)
}

// explainNoReferrers only warns if the Service exists, as a program may register its own webhooks.
func explainNoReferrers(ctx context.Context, c *handle.Cluster, service types.NamespacedName) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	_, err = client.CoreV1().Services(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no Service %s, and nothing refers to one; apply the manifests first, or see %s", service, c.CommandFor("kubectl", "get", "services", "-A"))
	}
	if err == nil {
		c.Console.Warn(fmt.Sprintf("no webhook configuration, CRD or APIService refers to Service %s; run this again once one does, or give it ca.crt as its caBundle", service))
	}
	return err
}

func writeServingPair(dir string, authority *pki.Pair, service types.NamespacedName) error {
	pair, err := authority.IssueServer(append(webhook.Hosts(service), "localhost", "127.0.0.1", "::1"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	write := func(name string, content []byte, mode fs.FileMode) error {
		return renameio.WriteFile(filepath.Join(dir, name), content, mode, renameio.WithTempDir(dir))
	}
	if err := write("tls.key", pair.KeyPEM, 0o600); err != nil {
		return err
	}
	return errors.Join(write("tls.crt", pair.CertPEM, 0o644), write("ca.crt", authority.CertPEM, 0o644))
}
