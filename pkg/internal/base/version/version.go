// Package version says what this binary is and which releases it links.
package version

import "runtime/debug"

// The linked releases. A test checks them against go.mod.
const (
	Kubernetes = "v1.37.2"
	Etcd       = "v3.7.5"
)

// release is set by the linker when a tag is built.
var release string

// Kwokctl returns this program's version: the tag it was built from, else the
// module version that the go command recorded, else a development version.
func Kwokctl() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}
