// Package stamp gives the linked Kubernetes packages their true version.
//
// Upstream sets it with linker flags, which `go install` and `go run` do not
// pass; without it the API server calls itself v0.0.0-master. This package
// imports next to nothing, so it is initialised before the packages that read
// the version while they initialise.
package stamp

import (
	"strings"
	_ "unsafe" // for go:linkname

	_ "k8s.io/client-go/pkg/version" // declares the client variables below
	baseversion "k8s.io/component-base/version"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
)

//go:linkname serverVersion k8s.io/component-base/version.gitVersion
var serverVersion string

//go:linkname serverMajor k8s.io/component-base/version.gitMajor
var serverMajor string

//go:linkname serverMinor k8s.io/component-base/version.gitMinor
var serverMinor string

//go:linkname serverCommit k8s.io/component-base/version.gitCommit
var serverCommit string

//go:linkname clientVersion k8s.io/client-go/pkg/version.gitVersion
var clientVersion string

//go:linkname clientMajor k8s.io/client-go/pkg/version.gitMajor
var clientMajor string

//go:linkname clientMinor k8s.io/client-go/pkg/version.gitMinor
var clientMinor string

//go:linkname clientCommit k8s.io/client-go/pkg/version.gitCommit
var clientCommit string

//nolint:gochecknoinits // Other packages read the version in their own init.
func init() {
	parts := strings.Split(strings.TrimPrefix(version.Kubernetes, "v"), ".")
	serverVersion, serverMajor, serverMinor = version.Kubernetes, parts[0], parts[1]
	clientVersion, clientMajor, clientMinor = version.Kubernetes, parts[0], parts[1]
	// A module holds no commit id, only an unexpanded placeholder.
	serverCommit, clientCommit = "", ""
	if err := baseversion.SetDynamicVersion(version.Kubernetes); err != nil {
		panic(err)
	}
}
