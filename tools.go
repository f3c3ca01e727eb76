//go:build tools

// Package tools keeps the Kubernetes staging modules that nothing else imports
// in go.mod. k8s.io/kubernetes requires them at v0.0.0, so without a real
// version here `go list -m all`, which editors call, fails.
package tools

import (
	_ "k8s.io/code-generator"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
