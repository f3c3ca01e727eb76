// Package router connects the pods' network namespaces through the one of the calling process.
package router
