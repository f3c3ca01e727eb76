package plan

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
)

// SnapshotTarget describes the cluster that a snapshot must be compatible with. authority is the certificate of its CA.
func SnapshotTarget(cluster *v1alpha1.KwokctlConfiguration, authority []byte) (etcdfile.Target, error) {
	b := builder{cluster: cluster, options: cluster.Options}
	quota, err := EtcdQuota(cluster)
	if err != nil {
		return etcdfile.Target{}, err
	}
	server := b.program(componentname.KubeApiserver)
	target := etcdfile.Target{
		Prefix: b.options.EtcdPrefix, Authority: authority, Quota: quota, Linked: server.Path == "",
		Decrypts: b.extraArgs(componentname.KubeApiserver).has("encryption-provider-config"),
	}
	target.Version, _ = version.ParseMajorMinor(server.Version) // The version of a program that the user named may be unknown.
	target.ServiceRanges, err = config.ParseCIDRs(b.options.ServiceCIDR)
	return target, err
}

// EtcdQuota is the maximum size of the cluster's database, in bytes.
func EtcdQuota(cluster *v1alpha1.KwokctlConfiguration) (int64, error) {
	given, _ := builder{cluster: cluster}.extraArgs(componentname.Etcd).last("quota-backend-bytes")
	if bytes, err := strconv.ParseInt(given, 0, 64); err == nil && bytes > 0 {
		return bytes, nil
	}
	quota, err := resource.ParseQuantity(cluster.Options.EtcdQuotaBackendSize)
	if err != nil {
		return 0, fmt.Errorf("etcdQuotaBackendSize: %w", err)
	}
	return quota.Value(), nil
}

// UsesOtherEtcd reports whether the API server keeps objects in an etcd that is not the cluster's.
func UsesOtherEtcd(cluster *v1alpha1.KwokctlConfiguration) bool {
	extra := builder{cluster: cluster}.extraArgs(componentname.KubeApiserver)
	return extra.has("etcd-servers", "etcd-servers-overrides")
}

// ForRestore returns the configuration under which a snapshot's objects are created. They have passed
// admission once, and a second time would change or refuse them, so only the plugin that keeps
// objects out of a terminating namespace runs. The API server listens on another port
// meanwhile, so that no other client bypasses admission or sees half of the snapshot.
func ForRestore(stored *v1alpha1.KwokctlConfiguration, port uint32) *v1alpha1.KwokctlConfiguration {
	cluster := *stored
	cluster.Options.KubeApiserverPort, cluster.Options.KubeAdmission = port, new(true)
	cluster.ComponentsPatches = nil
	for _, patch := range stored.ComponentsPatches {
		if patch.Name == componentname.KubeApiserver {
			patch.ExtraArgs = slices.DeleteFunc(slices.Clone(patch.ExtraArgs), func(arg argument) bool {
				return slices.Contains([]string{"secure-port", "admission-control", "enable-admission-plugins", "disable-admission-plugins"}, arg.Key)
			})
		}
		cluster.ComponentsPatches = append(cluster.ComponentsPatches, patch)
	}
	cluster.ComponentsPatches = append(cluster.ComponentsPatches, v1alpha1.ComponentPatch{
		Name: componentname.KubeApiserver, ExtraArgs: []argument{{Key: "admission-control", Value: new("NamespaceLifecycle")}},
	})
	return &cluster
}
