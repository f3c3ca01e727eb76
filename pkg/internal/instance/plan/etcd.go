package plan

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"runtime"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// slowRequest is how long a request may take before etcd warns of it.
const slowRequest = "5s"

// noFsyncSince is the first etcd that has --unsafe-no-fsync.
const noFsyncSince = "v3.4.10"

func (b builder) etcd() (Component, error) {
	quota, err := resource.ParseQuantity(b.options.EtcdQuotaBackendSize)
	if err != nil {
		return Component{}, fmt.Errorf("etcdQuotaBackendSize: %w", err)
	}
	clientURL, err := b.etcdURL()
	if err != nil {
		return Component{}, err
	}
	member, peerURLs := b.etcdMember()
	args := defaults{
		"name":                        member,
		"data-dir":                    b.dir.EtcdData(),
		"quota-backend-bytes":         strconv.FormatInt(quota.Value(), 10),
		"listen-client-urls":          "https://" + b.address(b.ports.Etcd),
		"advertise-client-urls":       clientURL,
		"listen-peer-urls":            b.etcdPeerURL(),
		"initial-advertise-peer-urls": peerURLs,
		"initial-cluster":             member + "=" + strings.ReplaceAll(peerURLs, ",", ","+member+"="),
		"enable-grpc-gateway":         "false",
		"log-level":                   etcdLogLevel(slog.Level(b.cluster.Status.LogLevel)),
		// A single member still waits for an election timeout, by default up to a second.
		"heartbeat-interval": "20",
		"election-timeout":   "100",
	}
	for _, side := range []string{"", "peer-"} {
		args[side+"cert-file"] = b.pki.Cert(pki.Internal)
		args[side+"key-file"] = b.pki.Key(pki.Internal)
		args[side+"trusted-ca-file"] = b.pki.Cert(pki.InternalCA)
		args[side+"client-cert-auth"] = "true"
	}
	if b.program(componentname.Etcd).Source == string(skew.Linked) {
		// Bursts that fill the CPUs are normal here, and would log each request. Before 3.6 these flags have other names.
		args["warning-apply-duration"] = slowRequest
		args["warning-unary-request-duration"] = slowRequest
	}
	release, _ := semver.NewVersion(b.program(componentname.Etcd).Version) // An unknown version is nil.
	switch canSkipFsync := release == nil || !release.LessThan(semver.MustParse(noFsyncSince)); {
	case b.options.UnsafeNoFsync && !canSkipFsync:
		return Component{}, fmt.Errorf("--unsafe-no-fsync needs etcd %s or later, found v%s; leave it out, or choose another etcd", noFsyncSince, release)
	case canSkipFsync && (b.options.UnsafeNoFsync || b.cluster.Status.NoSync):
		args["unsafe-no-fsync"] = "true"
	}
	extra := b.extraArgs(componentname.Etcd)
	// etcd checks these two against each other, so ours are dropped if the user sets either.
	if extra.has("heartbeat-interval", "election-timeout") {
		delete(args, "heartbeat-interval")
		delete(args, "election-timeout")
	}
	return Component{
		Args:     args.with(extra).render(),
		ChildEnv: download.EtcdEnv(release, runtime.GOARCH),
		Probe:    Probe{URL: clientURL + "/health", Pair: pki.Internal, Authority: pki.InternalCA},
	}, nil
}

// etcdPeerURL is on loopback, as a single member has no peer.
func (b builder) etcdPeerURL() string {
	return "https://" + ports.Address("127.0.0.1", b.ports.EtcdPeer)
}

// etcdMember returns the member's name and its advertised peer URLs. etcd checks
// these against initial-cluster, so each of the three follows the user's others.
func (b builder) etcdMember() (name, peerURLs string) {
	extra := b.extraArgs(componentname.Etcd)
	name, _ = extra.last("name")
	initial, _ := extra.last("initial-cluster")
	var listed []string
	for entry := range strings.SplitSeq(initial, ",") {
		if member, location, found := strings.Cut(entry, "="); found {
			if name = cmp.Or(name, member); name == member {
				listed = append(listed, location)
			}
		}
	}
	advertised, _ := extra.last("initial-advertise-peer-urls")
	return cmp.Or(name, "kwok"), cmp.Or(advertised, strings.Join(listed, ","), b.etcdPeerURL())
}

// etcdURL is where etcd's clients reach it, also when the user moved its listener.
func (b builder) etcdURL() (string, error) {
	listeners, moved := b.extraArgs(componentname.Etcd).last("listen-client-urls")
	if !moved {
		return "https://" + ports.Address(ports.DialHost(b.options.BindAddress), b.ports.Etcd), nil
	}
	first, _, _ := strings.Cut(listeners, ",")
	listener, err := url.Parse(first)
	if err != nil || listener.Port() == "" {
		return "", fmt.Errorf("listen-client-urls: %q is not a URL with a port", first)
	}
	return listener.Scheme + "://" + net.JoinHostPort(ports.DialHost(listener.Hostname()), listener.Port()), nil
}

func etcdLogLevel(level slog.Level) string {
	switch {
	case level < slog.LevelInfo:
		return "debug"
	case level < slog.LevelWarn:
		return "info"
	case level < slog.LevelError:
		return "warn"
	}
	return "error"
}

// address is a listener's address for every component but the API server.
func (b builder) address(port uint32) string { return ports.Address(b.options.BindAddress, port) }

// StoresElsewhere names an argument of the user's that keeps the cluster's objects
// outside its directory, or is empty.
func StoresElsewhere(cluster *v1alpha1.KwokctlConfiguration) string {
	b := builder{cluster: cluster}
	for component, keys := range map[string][]string{
		componentname.Etcd:          {"data-dir", "wal-dir"},
		componentname.KubeApiserver: {"etcd-servers", "etcd-servers-overrides"},
	} {
		for _, key := range keys {
			if b.extraArgs(component).has(key) {
				return component + "=" + key
			}
		}
	}
	return ""
}
