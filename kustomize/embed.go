// Package kustomize carries this directory's kustomizations into programs.
package kustomize

import "embed"

// Files holds the stage sets, under stage.
//
//go:embed stage
var Files embed.FS
