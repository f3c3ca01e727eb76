package kwokconfig

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
)

// maxWorkers keeps a typo from starting millions of goroutines.
const maxWorkers = 1024

func (l *loader) check(tracing v1alpha1.Tracing) {
	for _, o := range sharedOptions() {
		l.Check(o)
	}
	for _, kind := range l.Controller.EnableCRDs {
		l.checkField("enableCRDs", config.CheckKwokKind(kind))
	}
	l.checkMode()
	l.checkAddresses()
	l.checkServer()
	l.checkWorkers()
	l.checkTracing(tracing)
}

// checkField records a problem with a field of the KwokConfiguration, unless err is nil.
func (l *loader) checkField(field string, err error) {
	if err != nil {
		l.Fail(l.ControllerSources[field], err)
	}
}

// checkMode requires exactly one way of selecting nodes. There is no default, as any could take a real node from its kubelet.
func (l *loader) checkMode() {
	o := &l.Controller
	var modes []string
	if ptr.Deref(o.ManageAllNodes, false) {
		modes = append(modes, "manageAllNodes")
	}
	if o.ManageSingleNode != "" {
		modes = append(modes, "manageSingleNode")
	}
	// A blank selector would match every node.
	if strings.TrimSpace(o.ManageNodesWithAnnotationSelector) != "" {
		modes = append(modes, "manageNodesWithAnnotationSelector")
	} else if strings.TrimSpace(o.ManageNodesWithLabelSelector) != "" {
		modes = append(modes, "manageNodesWithLabelSelector")
	}
	if len(modes) == 0 {
		l.Problems = append(l.Problems, errors.New("no nodes are named; give --manage-nodes-with-annotation-selector, "+
			"--manage-nodes-with-label-selector, --manage-single-node or, if the cluster has no real nodes, --manage-all-nodes"))
	} else if len(modes) > 1 {
		l.checkField(modes[0], fmt.Errorf("conflicts with %s; manage all nodes, one node, or those of the selectors", l.ControllerSources[modes[1]]))
	}
}

func (l *loader) checkAddresses() {
	o := &l.Controller
	// kwok's own examples write a range as its first address, 10.0.0.1/24.
	parts := strings.Split(o.CIDR, ",")
	for i, part := range parts {
		if prefix, err := netip.ParsePrefix(strings.TrimSpace(part)); err == nil {
			parts[i] = prefix.Masked().String()
		}
	}
	o.CIDR = strings.Join(parts, ",")
	l.checkField("cidr", config.CheckCIDRs(o.CIDR))
	switch {
	case l.Origins["nodeCIDR"] == "":
		l.Options.NodeCIDR = avoidOverlap(l.Options.NodeCIDR, o.CIDR)
	case strings.HasPrefix(l.ControllerSources["cidr"], "the default"):
		o.CIDR = avoidOverlap(o.CIDR, l.Options.NodeCIDR)
	}
	if address, err := netip.ParseAddr(o.NodeIP); o.NodeIP != "" && (err != nil || address.IsUnspecified() || address.Zone() != "") {
		l.checkField("nodeIP", fmt.Errorf("want the IP address at which the API server reaches this program, found %q", o.NodeIP))
	}
	if o.NodeIP != "" && l.Origins["nodeCIDR"] != "" {
		l.checkField("nodeIP", errors.New("gives every node one address, so --node-cidr would have no effect; remove one of them"))
	}
	if o.NodeName != "" && len(validation.IsDNS1123Subdomain(strings.ToLower(o.NodeName))) > 0 {
		l.checkField("nodeName", fmt.Errorf("want a host name, found %q", o.NodeName))
	}
	if o.NodePort > math.MaxUint16 {
		l.checkField("nodePort", fmt.Errorf("want a port from 1 to 65535, found %d", o.NodePort))
	}
}

func (l *loader) checkServer() {
	o := &l.Controller
	if o.ServerAddress != "" {
		l.checkField("serverAddress", checkHostPort(o.ServerAddress))
	}
	const noServer = "nothing is served; add --server-address or --node-port"
	serves := o.ServerAddress != "" || o.NodePort != 0
	switch {
	case o.TLSCertFile != "" && o.TLSPrivateKeyFile == "":
		l.checkField("tlsCertFile", errors.New("lacks its key; add --tls-private-key-file"))
	case o.TLSCertFile == "" && o.TLSPrivateKeyFile != "":
		l.checkField("tlsPrivateKeyFile", errors.New("lacks its certificate; add --tls-cert-file"))
	case o.TLSCertFile != "" && !serves:
		l.checkField("tlsCertFile", errors.New(noServer))
	}
	l.MakeAbsolute(l.ControllerSources["tlsCertFile"], &o.TLSCertFile)
	l.MakeAbsolute(l.ControllerSources["tlsPrivateKeyFile"], &o.TLSPrivateKeyFile)
	if *l.Options.SimulateMetrics && !serves {
		l.Fail(l.Origin("simulateMetrics"), errors.New(noServer))
	}
	if o.EnableContentionProfiling && (!serves || !ptr.Deref(o.EnableProfilingHandler, true) || !ptr.Deref(o.EnableDebuggingHandlers, true)) {
		l.checkField("enableContentionProfiling", errors.New("no profile is served; it needs a server, enableProfilingHandler and enableDebuggingHandlers"))
	}
}

func checkHostPort(text string) error {
	_, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("want HOST:PORT, as in 127.0.0.1:10247, found %q", text)
	}
	return nil
}

func (l *loader) checkWorkers() {
	fields := config.FieldsOf(&l.Controller)
	for _, name := range []string{"podPlayStageParallelism", "nodePlayStageParallelism", "nodeLeaseParallelism"} {
		if count := fields[name].Uint(); count > maxWorkers {
			l.checkField(name, fmt.Errorf("want at most %d workers, found %d", maxWorkers, count))
		}
	}
	if l.Controller.PodsOnNodeSyncParallelism > 1 {
		l.Refuse(l.ControllerSources["podsOnNodeSyncParallelism"], "one list gives the pods of all nodes, and podPlayStageParallelism sets their workers")
	}
}

func (l *loader) checkTracing(tracing v1alpha1.Tracing) {
	const endpoint, rate = "--" + tracingEndpointFlag + " (tracing.endpoint)", "--" + tracingRateFlag + " (tracing.samplingRatePerMillion)"
	switch given := tracing.SamplingRatePerMillion; {
	case given < 0 || given > 1_000_000:
		l.Fail(rate, errors.New("want a number from 0 to 1000000"))
	case tracing.Endpoint == "" && given > 0:
		l.Fail(rate, errors.New("the spans have nowhere to go; add --"+tracingEndpointFlag))
	case tracing.Endpoint != "" && given == 0:
		l.Warn(endpoint, "no request is traced; add --"+tracingRateFlag)
	}
	if err := checkHostPort(tracing.Endpoint); tracing.Endpoint != "" && err != nil {
		l.Fail(endpoint, err)
	}
}

// avoidOverlap returns a default IPv4 range, or a spare one if it overlaps the given ranges.
func avoidOverlap(byDefault, given string) string {
	taken, _ := config.ParseCIDRs(given) // CheckCIDRs reports an error.
	if usual := netip.MustParsePrefix(byDefault); slices.ContainsFunc(taken, usual.Overlaps) {
		if free, found := ipam.FirstFree(config.SparePools(true), usual.Bits(), taken); found {
			return free.String()
		}
	}
	return byDefault
}
