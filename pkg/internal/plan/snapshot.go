package plan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/etcdfile"
)

// SnapshotTarget describes the cluster to a snapshot that is to fit it. authority is the certificate of its CA.
func SnapshotTarget(cluster *v1alpha1.KwokctlConfiguration, authority []byte) (etcdfile.Target, error) {
	b := builder{cluster: cluster, options: cluster.Options}
	quota, err := resource.ParseQuantity(b.options.EtcdQuotaBackendSize)
	if err != nil {
		return etcdfile.Target{}, fmt.Errorf("etcdQuotaBackendSize: %w", err)
	}
	server := b.program(config.KubeApiserver)
	target := etcdfile.Target{
		Prefix: b.options.EtcdPrefix, Authority: authority, Quota: quota.Value(), Linked: server.Path == "",
		Decrypts: b.extraArgs(config.KubeApiserver).lastIndex("encryption-provider-config") >= 0,
	}
	target.Version, _ = version.ParseMajorMinor(server.Version) // A named program need not tell it.
	target.ServiceRanges, err = config.ParseCIDRs(b.options.ServiceCIDR)
	return target, err
}

// UsesOtherEtcd reports whether the API server keeps objects in an etcd that is not the cluster's.
func UsesOtherEtcd(cluster *v1alpha1.KwokctlConfiguration) bool {
	extra := builder{cluster: cluster}.extraArgs(config.KubeApiserver)
	return extra.lastIndex("etcd-servers") >= 0 || extra.lastIndex("etcd-servers-overrides") >= 0
}
