package plan

import (
	"maps"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
)

// bundle is a CA flag that must include the cluster's own CA, so the user's CA is added to that instead of replacing it.
type bundle struct{ component, flag, authority string }

func bundles() []bundle {
	return []bundle{
		{componentname.KubeApiserver, "client-ca-file", pki.CA},
		{componentname.KubeApiserver, "requestheader-client-ca-file", pki.FrontProxyCA},
		{componentname.KubeControllerManager, "client-ca-file", pki.CA},
		{componentname.KubeScheduler, "client-ca-file", pki.CA},
	}
}

// bundleFile holds our CA and the user's, if they gave one.
func (b builder) bundleFile(of bundle) (File, bool) {
	theirs, given := config.LastArg(b.cluster, of.component, of.flag)
	file := File{Path: b.pki.Cert(of.component + "-" + of.flag), Includes: []string{b.pki.Cert(of.authority)}}
	if theirs != "" {
		file.Includes = append(file.Includes, theirs)
	}
	return file, given
}

// bundledArgs are the user's arguments, with each bundle in place of the CA that they gave.
func (b builder) bundledArgs(component string) arguments {
	extra := b.extraArgs(component)
	for _, of := range bundles() {
		if file, given := b.bundleFile(of); given && of.component == component {
			extra = append(extra.without(of.flag), argument{Key: of.flag, Value: &file.Path, Override: true})
		}
	}
	return extra
}

// tokenKeyArgs let the API server verify the tokens that are signed with keys of the user's.
func (b builder) tokenKeyArgs() arguments {
	const flag = "service-account-key-file"
	listed := config.ArgValues(b.cluster, componentname.KubeApiserver, flag)
	server, _ := config.LastArg(b.cluster, componentname.KubeApiserver, "service-account-signing-key-file")
	manager, _ := config.LastArg(b.cluster, componentname.KubeControllerManager, "service-account-private-key-file")
	var args arguments
	for _, key := range slices.Compact([]string{server, manager}) {
		if key != "" && !slices.Contains(listed, key) {
			args = append(args, argument{Key: flag, Value: &key})
		}
	}
	return args
}

// splitSigners sets the cluster's CA for each signer that the user did not configure. If the user
// configured any, upstream refuses the flags that cover all signers.
func (b builder) splitSigners(args defaults) {
	extra, split := b.extraArgs(componentname.KubeControllerManager), defaults{}
	signers := []string{"kubelet-serving", "kubelet-client", "kube-apiserver-client", "legacy-unknown"}
	for _, signer := range signers {
		if prefix := "cluster-signing-" + signer; !extra.has(prefix+"-cert-file", prefix+"-key-file") {
			split[prefix+"-cert-file"], split[prefix+"-key-file"] = b.pki.Cert(pki.CA), b.pki.Key(pki.CA)
		}
	}
	if len(split) < 2*len(signers) {
		delete(args, "cluster-signing-cert-file")
		delete(args, "cluster-signing-key-file")
		maps.Copy(args, split)
	}
}
