// Package download finds, downloads, identifies and exports the programs of a control plane.
package download

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

const (
	etcd    = componentname.Etcd
	kubectl = "kubectl"
)

// Components returns the names of the programs that make a release.
func Components() []string {
	return []string{etcd, componentname.KubeApiserver, componentname.KubeControllerManager, componentname.KubeScheduler, kubectl}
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
	return strings.NewReplacer("{version}", "v"+upstreamVersion(version).String(), "{os}", goos, "{arch}", goarch).Replace(reference)
}

// CheckPublished refuses a release that the official site is known to lack. A mirror may have any.
func (m Mirrors) CheckPublished(component string, version *semver.Version, goos, goarch string) error {
	firstMacARMEtcd := semver.New(3, 5, 5, "", "")
	switch {
	case component == etcd && m.EtcdPrefix == "" && goos == "darwin" && goarch == "arm64" && version.LessThan(firstMacARMEtcd):
		return fmt.Errorf("etcd v%s is not published for macOS on arm64, where releases begin at v%s; ask for a later one", version, firstMacARMEtcd)
	case isPorted(component, goos) && m.KubePrefix == "" && upstreamVersion(version).Prerelease() != "":
		return fmt.Errorf("%s v%s is a prerelease, whose servers are published only for Linux; ask for a final release", component, version)
	}
	return nil
}

// EtcdEnv returns the variables without which that etcd exits on that architecture, even when asked
// for its version. Before 3.5, it treats arm64 as unsupported. version is nil if it is unknown.
func EtcdEnv(version *semver.Version, goarch string) []string {
	if goarch == "amd64" || (version != nil && version.Minor() >= 5) {
		return nil
	}
	return []string{"ETCD_UNSUPPORTED_ARCH=" + goarch}
}

// RequiresDigest reports whether the release source publishes digests for the component on that system.
func RequiresDigest(component, goos string) bool {
	return !isPorted(component, goos)
}

func isPorted(component, goos string) bool {
	return goos != "linux" && component != etcd && component != kubectl
}
