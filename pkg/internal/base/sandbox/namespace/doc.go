// Package namespace makes, enters and configures Linux namespaces on single threads.
package namespace
