// Package kustomize carries this directory's kustomizations into programs.
package kustomize

import "embed"

// Files holds the stage sets, under stage.
//
//go:embed stage
var Files embed.FS

// Definitions holds the CRDs that `make generate` writes, under crd/bases.
//
//go:embed crd/bases
var Definitions embed.FS
