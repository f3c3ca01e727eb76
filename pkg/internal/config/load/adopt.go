package load

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// AdoptedArgs maps those of a component's flags that are also options to their
// fields. Kubeconfigs, certificates and the simulator's settings are made from the options.
func AdoptedArgs(component string) map[string]string {
	return map[string]map[string]string{
		componentname.KubeApiserver: {
			"secure-port":              "kubeApiserverPort",
			"bind-address":             "kubeApiserverBindAddress",
			"service-cluster-ip-range": "serviceCIDR",
			"etcd-prefix":              "etcdPrefix",
		},
		componentname.KwokController: {
			"enable-crds":                 "enableCRDs",
			"node-lease-duration-seconds": "nodeLeaseDurationSeconds",
		},
	}[component]
}

// adoptArgs lets such a flag set its option, as a component obeys the
// user's arguments over ours. The option's checks then cover it.
func (l *loader) adoptArgs() {
	all := options()
	for _, p := range l.patches {
		for _, arg := range p.ExtraArgs {
			field := AdoptedArgs(p.Name)[arg.Key]
			if field == "" {
				continue
			}
			o := all[slices.IndexFunc(all, func(o option) bool { return o.field == field })]
			origin := p.origin + " (" + arg.Key + ")"
			if arg.Value == nil || *arg.Value == "" {
				l.fail(origin, errors.New("give it a value"))
				continue
			}
			// A repeated flag adds to a list, and replaces anything else.
			l.set(o, origin, append(textsOf(l.fields[field]), *arg.Value)...)
			l.adopted = append(l.adopted, field)
			if o.isPort && *arg.Value == "0" {
				l.fail(origin, errors.New("the API server needs a port; remove this to get a free one"))
			}
		}
	}
}

// checkEtcdListeners refuses an etcdPort that the user's own listeners would leave closed.
func (l *loader) checkEtcdListeners() {
	var listeners, origin string
	for _, p := range l.patches {
		for _, arg := range p.ExtraArgs {
			if p.Name == componentname.Etcd && arg.Key == "listen-client-urls" && arg.Value != nil {
				listeners, origin = *arg.Value, p.origin
			}
		}
	}
	port := l.options.EtcdPort
	if origin != "" && port != 0 && !strings.Contains(listeners+",", fmt.Sprintf(":%d,", port)) {
		l.fail(l.name("etcdPort"), fmt.Errorf("etcd would not listen on %d, as listen-client-urls (%s) is %s; remove one of the two", port, origin, listeners))
	}
}
