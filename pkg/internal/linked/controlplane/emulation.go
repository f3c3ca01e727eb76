package controlplane

import (
	"fmt"

	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/component-base/compatibility"
)

// emulatedVersion makes /version give the emulated minor as the server's own.
// Upstream keeps the binary's there, and that is what Helm and most clients read.
type emulatedVersion struct {
	compatibility.EffectiveVersion
}

func (v emulatedVersion) Info() *apiversion.Info {
	info := v.EffectiveVersion.Info()
	if info != nil && info.EmulationMinor != info.Minor {
		info.Minor = info.EmulationMinor
		info.GitVersion = fmt.Sprintf("v%s.%s.0", info.Major, info.Minor)
	}
	return info
}
