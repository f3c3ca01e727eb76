// Package artifact finds, downloads, identifies and exports the programs of a control plane.
package artifact

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const (
	etcd    = "etcd"
	kubectl = "kubectl"
)

// Components returns the names of the programs that make a release.
func Components() []string {
	return []string{etcd, "kube-apiserver", "kube-controller-manager", "kube-scheduler", kubectl}
}

const (
	kubernetesSite = "https://dl.k8s.io/release/{version}/bin/{os}/{arch}"
	etcdSite       = "https://github.com/etcd-io/etcd/releases/download/{version}"
	// Kubernetes publishes its servers for Linux only. The kwok project builds them for other systems.
	portedServersSite = "https://github.com/kwok-ci/k8s/releases/download/{version}-kwok.0-{os}-{arch}"
)

// Mirrors says where releases are downloaded from. A prefix is the directory of one release, and may
// hold {version} (as in v1.33.4), {os} and {arch} to serve them all. Empty means the official site.
type Mirrors struct {
	KubePrefix, EtcdPrefix string
}

// Release returns the reference of one of the Components, as Cache.Fetch takes it.
func (m Mirrors) Release(component string, version *semver.Version, goos, goarch string) string {
	site, file := cmp.Or(m.KubePrefix, kubernetesSite), component
	switch {
	case component == etcd && goos == "linux":
		site, file = cmp.Or(m.EtcdPrefix, etcdSite), "etcd-{version}-{os}-{arch}.tar.gz#etcd"
	case component == etcd:
		site, file = cmp.Or(m.EtcdPrefix, etcdSite), "etcd-{version}-{os}-{arch}.zip#etcd"
	case isPorted(component, goos):
		site = cmp.Or(m.KubePrefix, portedServersSite)
	}
	site, query, _ := strings.Cut(site, "?")
	file, member, _ := strings.Cut(file, "#")
	reference := strings.TrimRight(site, "/") + "/" + file
	if query != "" {
		reference += "?" + query
	}
	if member != "" {
		reference += "#" + member
	}
	return strings.NewReplacer("{version}", "v"+upstream(version).String(), "{os}", goos, "{arch}", goarch).Replace(reference)
}

// RequiresDigest reports whether the release source publishes digests for the component on that system.
func RequiresDigest(component, goos string) bool {
	return !isPorted(component, goos)
}

func isPorted(component, goos string) bool {
	return goos != "linux" && component != etcd && component != kubectl
}
