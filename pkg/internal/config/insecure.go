package config

import (
	"errors"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

// enableInsecureProxy lets the port turn its component on.
func (l *loader) enableInsecureProxy() {
	if l.options.KubeApiserverInsecurePort != 0 {
		l.options.Components = append(slices.Clone(l.options.Components), componentname.InsecureProxy)
	}
}

func (l *loader) checkInsecureProxy() {
	if slices.Contains(l.options.Components, componentname.InsecureProxy) && l.options.KubeApiserverInsecurePort == 0 {
		l.fail("component "+componentname.InsecureProxy, errors.New("it needs a port; give --kube-apiserver-insecure-port"))
	}
}
