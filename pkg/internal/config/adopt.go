package config

import (
	"errors"
	"slices"
)

// adoptedArgs are the API server's flags that are also options, from which
// kubeconfigs, certificates and the simulator's ranges are made.
func adoptedArgs() map[string]string {
	return map[string]string{
		"secure-port":              "kubeApiserverPort",
		"bind-address":             "kubeApiserverBindAddress",
		"service-cluster-ip-range": "serviceCIDR",
		"etcd-prefix":              "etcdPrefix",
	}
}

// adoptServerArgs lets such a flag set its option, as the API server obeys the
// user's arguments over ours. The option's checks then cover it.
func (l *loader) adoptServerArgs() {
	all := options()
	for _, p := range l.patches {
		for _, arg := range p.ExtraArgs {
			field := adoptedArgs()[arg.Key]
			if p.Name != KubeApiserver || field == "" {
				continue
			}
			o := all[slices.IndexFunc(all, func(o option) bool { return o.field == field })]
			origin := p.origin + " (" + arg.Key + ")"
			if arg.Value == nil || *arg.Value == "" {
				l.fail(origin, errors.New("give it a value"))
				continue
			}
			l.set(o, origin, *arg.Value)
			if o.isPort && *arg.Value == "0" {
				l.fail(origin, errors.New("the API server needs a port; remove this to get a free one"))
			}
		}
	}
}
