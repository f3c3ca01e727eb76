package simulator

import (
	"context"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

func prefixes(texts ...string) []netip.Prefix {
	var result []netip.Prefix
	for _, text := range texts {
		result = append(result, netip.MustParsePrefix(text))
	}
	return result
}

func validOptions() Options {
	return Options{Settings: simconfig.Settings{
		KubeletVersion: "v1.37.2",
		NodeCIDRs:      prefixes("100.64.0.0/10"),
		PodCIDRs:       prefixes("10.0.0.0/9"),
		KubeletPort:    10250,
		LeaseDuration:  200 * time.Second,
		StatusPeriod:   10 * time.Minute,
		Volumes:        true,
		LoadBalancers:  true,
	}}
}

func TestNewChecksOptions(t *testing.T) {
	for _, test := range []struct {
		name string
		edit func(*Options)
		want string
	}{
		{"no leases", func(o *Options) { o.LeaseDuration = 0 }, ""},
		{"dual stack", func(o *Options) { o.PodCIDRs = prefixes("fd00::/48", "10.0.0.0/9") }, ""},
		{"no pod pool", func(o *Options) { o.PodCIDRs = nil }, "pod ranges []: give one"},
		{"one family twice", func(o *Options) { o.NodeCIDRs = prefixes("192.0.2.0/25", "192.0.2.128/25") }, "one IPv4 and one IPv6"},
		{"a single address", func(o *Options) { o.PodCIDRs = prefixes("10.0.0.1/32") }, "more than one address"},
		{"overlap", func(o *Options) { o.NodeCIDRs = prefixes("10.1.0.0/16") }, "10.1.0.0/16 overlaps pod range 10.0.0.0/9"},
		{"no version", func(o *Options) { o.KubeletVersion = "" }, "kubelet version"},
		{"bad port", func(o *Options) { o.KubeletPort = 70000 }, "port 70000"},
		{"short lease", func(o *Options) { o.LeaseDuration = time.Millisecond }, "lease duration 1ms"},
		{"selectors", func(o *Options) { o.ManagedLabels, o.ManagedAnnotations = "a in (b,c)", "x.io/node=fake" }, ""},
		{"bad label selector", func(o *Options) { o.ManagedLabels = "a in" }, `label selector "a in"`},
		{"bad annotation selector", func(o *Options) { o.ManagedAnnotations = "=" }, `annotation selector "="`},
		{"bad name", func(o *Options) { o.ManagedNode = "a,b" }, `managed node "a,b"`},
		{"no period", func(o *Options) { o.StatusPeriod = 0 }, "status period 0s"},
	} {
		t.Run(test.name, func(t *testing.T) {
			options := validOptions()
			test.edit(&options)
			_, err := New(&rest.Config{Host: "127.0.0.1"}, options)
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got error %v, want %q", err, test.want)
			}
		})
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// synctest fails this test if a goroutine outlives it.
func TestRunStopsAtOnceWhileTheServerIsDown(t *testing.T) {
	// client-go's error handlers keep the real time of their last call, and
	// sleep until then; the bubble's clock starts in the year 2000.
	catchUp := time.Now().Add(time.Hour)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(catchUp))
		requests := make(chan http.Header, 1)
		simulator, err := New(&rest.Config{
			Host:      "127.0.0.1",
			UserAgent: "kwok-controller",
			Transport: transportFunc(func(request *http.Request) (*http.Response, error) {
				select {
				case requests <- request.Header:
				default:
				}
				return nil, syscall.ECONNREFUSED
			}),
		}, validOptions())
		if err != nil {
			t.Fatal(err)
		}
		const outage = 5 * time.Minute
		ctx, cancel := context.WithTimeout(t.Context(), outage)
		defer cancel()
		start := time.Now()
		if err := simulator.Run(ctx); err != nil {
			t.Errorf("Run: %v", err)
		}
		if late := time.Since(start) - outage; late != 0 {
			t.Errorf("Run returned %s after its context ended", late)
		}
		if status := simulator.Status(); status != (Status{}) {
			t.Errorf("status is %+v with no server", status)
		}
		header := <-requests
		if header.Get("User-Agent") != "kwok-controller" || !strings.HasPrefix(header.Get("Accept"), "application/vnd.kubernetes.protobuf") {
			t.Errorf("request headers: %v", header)
		}
		if simulator.Run(ctx) == nil {
			t.Error("a second Run was accepted")
		}
	})
}
