package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/record"
	"k8s.io/kubernetes/pkg/kubelet/network/dns"
	kubeletutil "k8s.io/kubernetes/pkg/kubelet/util"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

const standardHosts = `127.0.0.1	localhost
::1	localhost ip6-localhost ip6-loopback
fe00::0	ip6-localnet
fe00::0	ip6-mcastprefix
fe00::1	ip6-allnodes
fe00::2	ip6-allrouters
`

// Hostname returns the name that the kernel reports in a pod. It fails if setHostnameAsFQDN makes that too long.
func Hostname(pod *corev1.Pod, clusterDomain string) (string, error) {
	name, domain := nameAndDomain(pod, clusterDomain)
	return kubeletutil.GetNodenameForKernel(name, domain, pod.Spec.SetHostnameAsFQDN)
}

func nameAndDomain(pod *corev1.Pod, clusterDomain string) (name, domain string) {
	switch {
	case pod.Spec.HostNetwork:
		name = pod.Spec.NodeName
	case pod.Spec.HostnameOverride != nil:
		name = *pod.Spec.HostnameOverride
	default:
		name = cmp.Or(pod.Spec.Hostname, pod.Name)
		if pod.Spec.Subdomain != "" {
			domain = pod.Spec.Subdomain + "." + pod.Namespace + ".svc." + clusterDomain
		}
	}
	return strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength)], "-."), domain
}

// EtcFiles writes a pod's hosts, resolv.conf and hostname into dir, and returns their mounts.
// The pod's status must have its addresses. Nothing comes from the host's own files.
func EtcFiles(pod *corev1.Pod, dir string, nameservers []netip.Addr, clusterDomain string) ([]sandbox.Mount, error) {
	hostname, err := Hostname(pod, clusterDomain)
	if err != nil {
		return nil, err
	}
	resolver, err := resolvConf(pod, nameservers, clusterDomain)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	var mounts []sandbox.Mount
	for _, file := range []struct{ name, content string }{
		{"hosts", hostsFile(pod, clusterDomain)},
		{"resolv.conf", resolver},
		{"hostname", hostname + "\n"},
	} {
		path := filepath.Join(dir, "etc-"+file.name)
		if err := replaceFile(path, file.content); err != nil {
			return nil, fmt.Errorf("write the pod's /etc/%s: %w", file.name, err)
		}
		mounts = append(mounts, sandbox.Mount{Source: path, Target: "/etc/" + file.name})
	}
	return mounts, nil
}

// replaceFile makes a new file, as an earlier container may have changed the mode of the old one.
func replaceFile(path, content string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

func hostsFile(pod *corev1.Pod, clusterDomain string) string {
	text := "# Kubernetes-managed hosts file.\n"
	if pod.Spec.HostNetwork {
		text = "# Kubernetes-managed hosts file (host network).\n"
	}
	text += standardHosts
	names, domain := nameAndDomain(pod, clusterDomain)
	if domain != "" {
		names = names + "." + domain + "\t" + names
	}
	for _, address := range podIPs(pod) {
		text += address + "\t" + names + "\n"
	}
	if len(pod.Spec.HostAliases) > 0 {
		text += "\n# Entries added by HostAliases.\n"
	}
	for _, alias := range pod.Spec.HostAliases {
		text += alias.IP + "\t" + strings.Join(alias.Hostnames, "\t") + "\n"
	}
	return text
}

func resolvConf(pod *corev1.Pod, nameservers []netip.Addr, clusterDomain string) (string, error) {
	var servers []net.IP
	for _, address := range nameservers {
		servers = append(servers, address.AsSlice())
	}
	// Without a resolver file, upstream reads nothing of the host, and dnsPolicy Default means the pod's own loopback.
	const noResolverFile = ""
	noEvents := &record.FakeRecorder{}
	config, err := dns.NewConfigurer(noEvents, nil, nil, servers, clusterDomain, noResolverFile).GetPodDNS(context.Background(), pod)
	if err != nil {
		return "", err
	}
	var text string
	if len(config.Searches) > 0 {
		text += "search " + strings.Join(config.Searches, " ") + "\n"
	}
	for _, server := range config.Servers {
		text += "nameserver " + server + "\n"
	}
	if len(config.Options) > 0 {
		text += "options " + strings.Join(slices.Sorted(slices.Values(config.Options)), " ") + "\n"
	}
	return text, nil
}
