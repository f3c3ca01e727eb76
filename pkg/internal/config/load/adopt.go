package load

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
)

// adoptArgs sets the options for which the user gave a component the matching flag, and returns them.
// A component obeys the user's arguments over ours, so the option must follow, and its checks then cover the value.
func (l *Merged) adoptArgs() (adopted []string) {
	all := config.Options()
	for _, p := range l.Patches {
		for _, arg := range p.ExtraArgs {
			field := kwokcompat.AdoptedArgs(p.Name)[arg.Key]
			if field == "" {
				continue
			}
			o := all[slices.IndexFunc(all, func(o config.Option) bool { return o.Field == field })]
			origin := p.Origin + " (" + arg.Key + ")"
			if arg.Value == nil || *arg.Value == "" {
				l.Fail(origin, errors.New("give it a value"))
				continue
			}
			// A repeated flag adds to a list, and replaces anything else.
			l.Set(o, origin, append(config.TextsOf(l.Fields[field]), *arg.Value)...)
			adopted = append(adopted, field)
			if o.IsPort && *arg.Value == "0" {
				l.Fail(origin, errors.New("the API server needs a port; remove this to get a free one"))
			}
		}
	}
	return adopted
}

// checkEtcdListeners refuses an etcdPort that the user's own listeners would leave closed.
func (l *overridden) checkEtcdListeners() {
	var listeners, origin string
	for _, p := range l.Patches {
		for _, arg := range p.ExtraArgs {
			if p.Name == componentname.Etcd && arg.Key == "listen-client-urls" && arg.Value != nil {
				listeners, origin = *arg.Value, p.Origin
			}
		}
	}
	port := l.Options.EtcdPort
	if origin != "" && port != 0 && !strings.Contains(listeners+",", fmt.Sprintf(":%d,", port)) {
		l.Fail(l.Origin("etcdPort"), fmt.Errorf("etcd would not listen on %d, as listen-client-urls (%s) is %s; remove one of the two", port, origin, listeners))
	}
}
