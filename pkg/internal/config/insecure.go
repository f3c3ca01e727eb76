package config

import (
	"errors"
	"slices"
)

// InsecureProxy is the component that serves the API over plain HTTP, with no authentication.
const InsecureProxy = "kube-apiserver-insecure-proxy"

// enableInsecureProxy lets the port turn its component on.
func (l *loader) enableInsecureProxy() {
	if l.options.KubeApiserverInsecurePort != 0 {
		l.options.Components = append(slices.Clone(l.options.Components), InsecureProxy)
	}
}

func (l *loader) checkInsecureProxy() {
	if slices.Contains(l.options.Components, InsecureProxy) && l.options.KubeApiserverInsecurePort == 0 {
		l.fail("component "+InsecureProxy, errors.New("it needs a port; give --kube-apiserver-insecure-port"))
	}
}
