package plan

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiserver "k8s.io/apiserver/pkg/apis/apiserver/v1beta1"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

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
