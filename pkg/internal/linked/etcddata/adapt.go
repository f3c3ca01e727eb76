package etcddata

import (
	"bytes"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
)

const (
	// clientAuthorities tells aggregated API servers whom to trust. The API server only ever adds to it.
	clientAuthorities = "configmaps/kube-system/extension-apiserver-authentication"
	rootAuthority     = "kube-root-ca.crt"
	// servingBundles hold the cluster's CA. A controller manager that knows their kind publishes its own.
	servingBundles = "clustertrustbundles/kubernetes.io:kube-apiserver-serving:"

	otherFormat = "or use a snapshot in the k8s format"
)

// adaptation is what must change for a snapshot to suit a cluster.
type adaptation struct {
	// rewrites is false for a snapshot of the cluster itself, which stays as it is.
	rewrites bool
	// from and to are the prefixes of the snapshot and of the cluster.
	from, to string
	// edits holds the new value for a name, or nil to drop it.
	edits    map[string][]byte
	warnings []string
}

func adapt(stored *contents, target etcdfile.Target) (*adaptation, error) {
	f := &adaptation{from: stored.prefix, to: keyPrefix(target.Prefix), edits: map[string][]byte{}}
	if err := f.checkReadable(stored, target); err != nil {
		return nil, err
	}
	if f.rewrites = f.from != f.to || !isOf(stored, target); !f.rewrites {
		return f, nil
	}
	if err := f.replaceCredentials(stored, target.Authority); err != nil {
		return nil, err
	}
	return f, f.moveServices(stored, target.ServiceRanges)
}

// isOf reports whether the snapshot was saved from the target.
func isOf(stored *contents, target etcdfile.Target) bool {
	for _, name := range []string{clientAuthorities, "configmaps/default/" + rootAuthority} {
		if bytes.Contains(stored.value(name), bytes.TrimSpace(target.Authority)) {
			return true
		}
	}
	return false
}

// checkReadable refuses objects that the API server could not decode, with which it would never become ready.
func (f *adaptation) checkReadable(stored *contents, target etcdfile.Target) error {
	checked := sets.New[schema.GroupVersionKind]()
	for _, name := range stored.names {
		value := stored.value(name)
		switch {
		case strings.HasPrefix(name, servingBundles):
			continue // Another cluster's are dropped.
		case isEncrypted(value) && !target.Decrypts:
			return fmt.Errorf("%s is encrypted: use a cluster with the same encryption-provider-config, %s", name, otherFormat)
		case isEncrypted(value) && f.from != f.to:
			// The key is part of what the encryption authenticates.
			return fmt.Errorf("%s is encrypted, so it cannot move to another prefix: use a cluster with --etcd-prefix %s, %s", name, f.from, otherFormat)
		}
		// A custom resource's name begins with its group, and its definition says how to read it.
		if resource, _, _ := strings.Cut(name, "/"); strings.Contains(resource, ".") {
			continue
		}
		if kind := kindOf(value); !kind.Empty() && !checked.Has(kind) {
			if err := checkKind(kind, target); err != nil {
				return err
			}
			checked.Insert(kind)
		}
	}
	return nil
}

func checkKind(kind schema.GroupVersionKind, target etcdfile.Target) error {
	object, err := scheme.Scheme.New(kind)
	if err != nil && target.Linked {
		return fmt.Errorf("it holds a %s of %s, which this API server does not know: use a cluster of the snapshot's --kube-version, %s", kind.Kind, kind.GroupVersion(), otherFormat)
	}
	if dated, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok && target.Version != nil {
		major, minor := dated.APILifecycleIntroduced()
		if since := version.MajorMinor(uint(major), uint(minor)); target.Version.LessThan(since) {
			return fmt.Errorf("it holds a %s of %s, which came with Kubernetes %s, and the cluster runs %s: use a cluster of the snapshot's --kube-version, %s",
				kind.Kind, kind.GroupVersion(), since, target.Version, otherFormat)
		}
	}
	return nil
}

// replaceCredentials takes out what the other cluster's keys have left in objects.
func (f *adaptation) replaceCredentials(stored *contents, authority []byte) error {
	f.edits[clientAuthorities] = nil
	for _, name := range stored.names {
		var edited runtime.Object
		switch {
		case strings.HasPrefix(name, "configmaps/") && strings.HasSuffix(name, "/"+rootAuthority):
			if configMap, ok := decode[*corev1.ConfigMap](stored.value(name)); ok {
				configMap.Data = map[string]string{corev1.ServiceAccountRootCAKey: string(authority)}
				edited = configMap
			}
		case strings.HasPrefix(name, "secrets/"):
			if secret, ok := decode[*corev1.Secret](stored.value(name)); ok && secret.Type == corev1.SecretTypeServiceAccountToken {
				// The token controller fills in what is missing.
				delete(secret.Data, corev1.ServiceAccountTokenKey)
				delete(secret.Data, corev1.ServiceAccountRootCAKey)
				edited = secret
			}
		case strings.HasPrefix(name, "masterleases/"), strings.HasPrefix(name, servingBundles):
			f.edits[name] = nil // The other API server's address and CA.
		}
		if edited != nil {
			if err := f.edit(name, edited); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *adaptation) edit(name string, object runtime.Object) (err error) {
	f.edits[name], err = encode(object)
	return err
}
