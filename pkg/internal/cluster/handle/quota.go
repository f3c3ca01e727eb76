package handle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

// quotaCheckInterval is longer than most starts take, so that they never run the check.
const quotaCheckInterval = 2 * time.Second

// WithinQuota runs a wait that would never end while etcd is over its quota. Meanwhile it reclaims space
// in etcd, and ends the wait with an error if the objects do not fit.
func (c *Cluster) WithinQuota(ctx context.Context, await func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var checking sync.WaitGroup
	defer checking.Wait()
	defer cancel(nil)
	checking.Go(func() {
		cancel(wait.PollUntilContextCancel(ctx, quotaCheckInterval, false, func(ctx context.Context) (bool, error) {
			return false, c.reclaimSpace(ctx)
		}))
	})
	err := await(ctx)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, errQuotaExceeded) {
		return cause
	}
	return err
}

var errQuotaExceeded = errors.New("etcd's quota is spent")

// reclaimSpace fails only with errQuotaExceeded. Any other problem with etcd shows in the wait itself.
func (c *Cluster) reclaimSpace(ctx context.Context) error {
	quota, quotaErr := plan.EtcdQuota(c.Config)
	url, urlErr := c.EtcdURL(ctx)
	credentials, err := pki.Dir(c.Dir.PKI()).MutualTLS(pki.Internal, pki.InternalCA)
	var reclaimed bool
	if err = errors.Join(quotaErr, urlErr, err); err == nil {
		reclaimed, err = etcdfile.ReclaimSpace(ctx, url, credentials, quota)
	}
	if full, isFull := errors.AsType[*etcdfile.FullError](err); isFull {
		remedy := fmt.Sprintf("run %s, raise etcdQuotaBackendSize in %s and start it again; or drop the objects with %s",
			c.CommandFor("stop", "cluster"), c.Dir.ConfigFile(), c.CommandFor("reset", "cluster"))
		if c.Dir.IsUnfinished() {
			remedy = "give a larger --etcd-quota-backend-size"
		}
		return fmt.Errorf("%w: the objects take %.1f MiB of %.1f MiB; %s", errQuotaExceeded, float64(full.Size)/(1<<20), float64(quota)/(1<<20), remedy)
	}
	if reclaimed {
		c.Console.Warn("etcd's quota was spent, so its history is compacted to make room; --etcd-quota-backend-size sets the quota")
	}
	return nil
}
