package forward

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

func prefixes(texts ...string) []netip.Prefix {
	var all []netip.Prefix
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// The guard has no dialer, and its resolver here is a table, so no address below is contacted.
func TestGuard(t *testing.T) {
	const notListed, synthetic, malformed = "only loopback is allowed", "simulated network", "want HOST:PORT"
	names := map[string]string{"host.test": "203.0.113.7", "pod.test": "::ffff:192.0.2.1"}
	listed := simconfig.ForwardPolicy{Ranges: prefixes("192.0.2.0/24", "2001:db8::/32"), Names: []string{"host.test", "pod.test"}}
	const notForPods = "loopback included"
	forPods := simconfig.ForwardPolicy{ListedOnly: true}
	for name, test := range map[string]struct {
		policy       simconfig.ForwardPolicy
		target, want string
	}{
		"loopback":                   {simconfig.ForwardPolicy{}, " 127.0.0.2:9443 ", "[127.0.0.2:9443]"},
		"IPv6 loopback":              {simconfig.ForwardPolicy{}, "[::1]:9443", "[[::1]:9443]"},
		"localhost":                  {simconfig.ForwardPolicy{}, "LocalHost:1", "[127.0.0.1:1 [::1]:1]"},
		"another address":            {simconfig.ForwardPolicy{}, "192.0.2.200:443", notListed},
		"every address":              {simconfig.ForwardPolicy{}, "0.0.0.0:443", notListed},
		"a name":                     {simconfig.ForwardPolicy{}, "host.test:443", notListed},
		"a name like loopback":       {simconfig.ForwardPolicy{}, "127.0.0.1.test:443", notListed},
		"synthetic":                  {simconfig.ForwardPolicy{}, "192.0.2.1:443", synthetic},
		"etcd":                       {simconfig.ForwardPolicy{}, "127.0.0.1:2379", "own etcd or daemon"},
		"no host":                    {simconfig.ForwardPolicy{}, ":9443", malformed},
		"no port":                    {simconfig.ForwardPolicy{}, "127.0.0.1", malformed},
		"port 0":                     {simconfig.ForwardPolicy{}, "127.0.0.1:0", malformed},
		"port too large":             {simconfig.ForwardPolicy{}, "127.0.0.1:65536", malformed},
		"URL":                        {simconfig.ForwardPolicy{}, "https://127.0.0.1:9443", malformed},
		"listed range":               {listed, "192.0.2.200:443", "[192.0.2.200:443]"},
		"listed name":                {listed, "Host.test:443", "[203.0.113.7:443]"},
		"a listed name's address":    {listed, "203.0.113.7:443", notListed},
		"listed, but synthetic":      {listed, "192.0.2.1:443", synthetic},
		"synthetic, written as IPv6": {listed, "[::ffff:192.0.2.1]:443", synthetic},
		"a name for a synthetic one": {listed, "pod.test:443", synthetic},
		"a node's own address":       {listed, "192.0.2.99:443", synthetic},
		"a file's address":           {simconfig.ForwardPolicy{}.Allowing("192.0.2.200"), "192.0.2.200:443", "[192.0.2.200:443]"},
		"its neighbour":              {simconfig.ForwardPolicy{}.Allowing("192.0.2.200"), "192.0.2.201:443", notListed},
		"a file's name":              {simconfig.ForwardPolicy{}.Allowing("Host.test"), "Host.test:443", "[203.0.113.7:443]"},
		"a file's synthetic address": {simconfig.ForwardPolicy{}.Allowing("192.0.2.1"), "192.0.2.1:443", synthetic},
		"a file's name for one":      {simconfig.ForwardPolicy{}.Allowing("pod.test"), "pod.test:443", synthetic},
		"a pod to loopback":          {forPods, "127.0.0.1:1", notForPods},
		"a pod to mapped loopback":   {forPods, "[::ffff:127.0.0.1]:1", notForPods},
		"a pod to localhost":         {forPods.Allowing("192.0.2.200"), "localhost:1", notForPods},
		"a pod to listed loopback":   {forPods.Allowing("127.0.0.1"), "localhost:1", "[127.0.0.1:1]"},
		"a pod to listed localhost":  {forPods.Allowing("localhost"), "[::1]:1", "[[::1]:1]"},
		"a pod to its neighbour":     {forPods.Allowing("localhost"), "127.0.0.2:1", notForPods},
		"with a zone":                {listed, "[2001:db8::1%lo]:443", notListed},
	} {
		t.Run(name, func(t *testing.T) {
			test.policy.Synthetic, test.policy.Closed = prefixes("192.0.2.0/28"), []uint32{2379}
			addresses, err := guard{
				ForwardPolicy: test.policy,
				resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
					if len(test.policy.Names) == 0 {
						t.Errorf("%s is looked up", host)
					}
					return []netip.Addr{netip.MustParseAddr(names[host])}, nil
				},
				shown: func(context.Context) ([]netip.Prefix, error) { return prefixes("192.0.2.99/32"), nil },
			}.permit(t.Context(), test.target)
			if err == nil && fmt.Sprint(addresses) != test.want || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, %v; want %s", addresses, err, test.want)
			}
		})
	}
}
