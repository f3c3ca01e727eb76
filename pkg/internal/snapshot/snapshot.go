// Package snapshot copies a cluster's objects to a YAML file and back, through
// the API alone. Both directions stream: no more than a few pages of objects
// are in memory.
package snapshot

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"
)

// SaveOptions say what goes into a file. The zero value saves all, Secrets' values included.
type SaveOptions struct {
	// Filters are resources, as kubectl names them.
	Filters []string
	// Warn may be nil.
	Warn func(string)
}

// Save writes the file at path, which must not exist, atomically, and returns the number of objects.
func Save(_ context.Context, _ *rest.Config, _ string, _ SaveOptions) (int, error) {
	return 0, errors.ErrUnsupported
}

// File is a snapshot that has been read to its end and found whole.
type File struct{}

// Check reads the file at path, and needs no cluster. The caller closes the result.
func Check(_ context.Context, _ string) (*File, error) { return nil, errors.ErrUnsupported }

// Len is the number of objects.
func (*File) Len() int { return 0 }

// Close frees the temporary space that the file takes.
func (*File) Close() error { return nil }

// RestoreOptions adjust a restore. Each may be left out.
type RestoreOptions struct {
	// Filters are resources, as kubectl names them.
	Filters  []string
	Progress func(done, total int)
	Warn     func(string)
}

// Restore adds the objects to a cluster whose controller manager, scheduler and
// simulator are stopped. It goes on after a failure, and the error lists what failed.
func (*File) Restore(_ context.Context, _ *rest.Config, _ RestoreOptions) error {
	return errors.ErrUnsupported
}
