package cluster

import (
	"context"
	"errors"
)

// saveK8s writes the cluster's objects to a new file in the k8s format.
func (c *Cluster) saveK8s(context.Context, Snapshot) error {
	return errors.New("this release does not support the k8s format")
}

// loadK8sStep checks a file in the k8s format whole, and returns the step that
// puts its objects in. The check needs no server, as the cluster may be stopped
// or not made yet. The step runs while only etcd and the API server do, for a
// restore, a reset and --from-snapshot alike. If it fails, the caller undoes all of it.
func (c *Cluster) loadK8sStep(context.Context, Snapshot) (step, error) {
	return step{}, errors.New("this release does not support the k8s format")
}
