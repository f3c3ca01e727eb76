package kubeconfig

import (
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// CAName is the common name of every cluster's CA. It identifies our entries once their certificates are inlined.
const CAName = "kwok-ca"

// checkReplaceable refuses files that cannot be used, and entries called e.Name that the user made.
func (e Entry) checkReplaceable(list fileList) error {
	if err := list.problems(); err != nil {
		return err
	}
	if f := list.first(func(f *file) bool { return f.defines(e.Name) && !e.wasGenerated(f) }); f != nil {
		return fmt.Errorf("kubeconfig %s has a context, cluster or user named %q that kwokctl did not write: rename or delete it, or give the cluster another --name", f.path, e.Name)
	}
	return nil
}

// wasGenerated reports whether the entries called e.Name in f are those of a
// local cluster of that name, in any work directory and whether or not it still exists.
func (e Entry) wasGenerated(f *file) bool {
	cluster, user := f.config.Clusters[e.Name], f.config.AuthInfos[e.Name]
	switch {
	case cluster != nil && sameClusterFile(cluster.CertificateAuthority, e.CAFile):
		return true
	case cluster != nil && isPrintedLocalCluster(cluster):
		return true
	case hasOwnCredentials(user):
		return false
	}
	_, hasUndo := undoInfoOf(f.config.Contexts[e.Name])
	return hasUndo || user != nil && sameClusterFile(user.ClientCertificate, e.CertFile)
}

// hasOwnCredentials reports whether a user has credentials of a kind that Add never writes. user may be nil.
func hasOwnCredentials(user *clientcmdapi.AuthInfo) bool {
	return user != nil && (user.Token != "" || user.TokenFile != "" || user.Password != "" || user.Exec != nil || user.AuthProvider != nil)
}

// sameClusterFile compares the part of two paths below the work directory: clusters/NAME/pki/FILE.
func sameClusterFile(reference, path string) bool {
	const depth = 4
	elements := strings.Split(path, string(filepath.Separator))
	return strings.HasSuffix(reference, string(filepath.Separator)+filepath.Join(elements[max(len(elements)-depth, 0):]...))
}

// isPrintedLocalCluster recognises the output of `kwokctl get kubeconfig`, which scripts write to the user's file.
func isPrintedLocalCluster(cluster *clientcmdapi.Cluster) bool {
	server, err := url.Parse(cluster.Server)
	if err != nil || server.Hostname() != "localhost" && !net.ParseIP(server.Hostname()).IsLoopback() {
		return false
	}
	authorities, err := cert.ParseCertsPEM(cluster.CertificateAuthorityData)
	return err == nil && authorities[0].Subject.CommonName == CAName
}
