package main

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"log"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"
)

// setUpCertificate returns the serving pair from the mounted volume, once the API server has been told to trust it.
func (o *operator) setUpCertificate(ctx context.Context) (pair tls.Certificate, err error) {
	bundle, err := o.fillSecret(ctx)
	if err != nil {
		return pair, fmt.Errorf("write the Secret: %w", err)
	}
	log.Printf("waiting for the certificate in %s", o.certDir)
	if err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		pair, err = tls.LoadX509KeyPair(filepath.Join(o.certDir, corev1.TLSCertKey), filepath.Join(o.certDir, corev1.TLSPrivateKeyKey))
		return err == nil, nil
	}); err != nil {
		return pair, err
	}
	return pair, o.injectBundle(ctx, bundle)
}

// fillSecret writes a pair unless another replica was first, and returns the certificate with its CA.
func (o *operator) fillSecret(ctx context.Context) (bundle []byte, err error) {
	secrets := o.typed.CoreV1().Secrets(o.namespace)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := secrets.Get(ctx, o.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if bundle = secret.Data[corev1.TLSCertKey]; len(bundle) > 0 {
			return nil
		}
		var key []byte
		if bundle, key, err = cert.GenerateSelfSignedCertKey(o.name+"."+o.namespace+".svc", nil, nil); err != nil {
			return err
		}
		secret.Data = map[string][]byte{corev1.TLSCertKey: bundle, corev1.TLSPrivateKeyKey: key}
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
	return bundle, err
}

func (o *operator) injectBundle(ctx context.Context, bundle []byte) error {
	for _, target := range []struct {
		resource   schema.GroupVersionResource
		name, path string
	}{
		{schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"}, o.name, "/webhooks/0/clientConfig/caBundle"},
		{schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}, "v1." + buildsGroup, "/spec/caBundle"},
	} {
		patch := fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %q}]`, target.path, base64.StdEncoding.EncodeToString(bundle))
		// Helm creates both after the Deployment, so they may not be there yet.
		if err := wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			_, err := o.dynamic.Resource(target.resource).Patch(ctx, target.name, types.JSONPatchType, patch, metav1.PatchOptions{})
			if err != nil {
				log.Printf("set the CA bundle: %v", err)
			}
			return err == nil, nil
		}); err != nil {
			return err
		}
	}
	return nil
}
