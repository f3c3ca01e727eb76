package plan

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiserver "k8s.io/apiserver/pkg/apis/apiserver/v1beta1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// Access is the kubeconfig entry that reaches a cluster with one of its key pairs.
func Access(options v1alpha1.KwokctlOptions, dir workdir.Dir, pair string) kubeconfig.Entry {
	pairs := pki.Dir(dir.PKI())
	return kubeconfig.Entry{
		Name:     dir.Context(),
		Server:   ServerURL(options),
		CAFile:   pairs.Cert(pki.CA),
		CertFile: pairs.Cert(pair),
		KeyFile:  pairs.Key(pair),
	}
}

func (b builder) files() ([]File, error) {
	egress, err := b.egressFile()
	if err != nil {
		return nil, err
	}
	files := []File{egress}
	for _, of := range bundles() {
		if file, given := b.bundleFile(of); given {
			files = append(files, file)
		}
	}
	for _, pair := range []string{pki.Admin, componentname.KubeControllerManager, componentname.KubeScheduler, componentname.KwokController} {
		path := b.dir.ComponentKubeconfig(pair)
		if pair == pki.Admin {
			path = b.dir.Kubeconfig()
		}
		content, err := clientcmd.Write(*Access(b.options, b.dir, pair).Config())
		if err != nil {
			return nil, err
		}
		files = append(files, File{Path: path, Content: content})
	}
	return files, nil
}

// egressFile is the user's egress configuration, if any. Unless that names a proxy
// for the traffic to nodes, pods and Services, this sends it to the daemon's socket.
func (b builder) egressFile() (File, error) {
	egress := apiserver.EgressSelectorConfiguration{TypeMeta: metav1.TypeMeta{APIVersion: "apiserver.k8s.io/v1beta1", Kind: "EgressSelectorConfiguration"}}
	if err := yaml.Unmarshal([]byte(b.cluster.Status.EgressConfig), &egress); err != nil {
		return File{}, fmt.Errorf("status.egressConfig: %w", err)
	}
	if !slices.ContainsFunc(egress.EgressSelections, config.IsClusterEgress) {
		egress.EgressSelections = append(egress.EgressSelections, apiserver.EgressSelection{Name: config.ClusterEgress, Connection: apiserver.Connection{
			ProxyProtocol: apiserver.ProtocolHTTPConnect, Transport: &apiserver.Transport{UDS: &apiserver.UDSTransport{UDSName: workdir.EgressSocket}},
		}})
	}
	content, err := yaml.Marshal(egress)
	return File{Path: b.dir.EgressConfig(), Content: content}, err
}
