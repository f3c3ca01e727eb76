package plan

import (
	"fmt"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator"
	"github.com/kwokctl/kwokctl/pkg/internal/skew"
)

// kubeletPort is as made up as a node's address: the egress socket gets the traffic.
const kubeletPort = 10250

func (b builder) kwokController() (Component, error) {
	if extra := b.extraArgs(config.KwokController); len(extra) > 0 {
		return Component{}, fmt.Errorf("this release does not support extra arguments for it, so remove --%s", extra[0].Key)
	}
	return Component{WaitsFor: []string{config.KubeApiserver}}, nil
}

func (b builder) simulatorOptions() (simulator.Options, error) {
	options := simulator.Options{
		KubeletVersion: b.program(skew.Kubelet).Version,
		KubeletPort:    kubeletPort,
		LeaseDuration:  time.Duration(*b.options.NodeLeaseDurationSeconds) * time.Second,
		StatusPeriod:   b.options.NodeStatusPeriod.Duration,
	}
	if options.LeaseDuration == 0 {
		// Status is then the only heartbeat.
		options.StatusPeriod = min(options.StatusPeriod, milliseconds(b.options.NodeStatusUpdateFrequencyMilliseconds))
	}
	var err error
	if options.NodeCIDRs, err = config.ParseCIDRs(b.options.NodeCIDR); err != nil {
		return options, err
	}
	options.PodCIDRs, err = config.ParseCIDRs(b.options.PodCIDR)
	return options, err
}
