package workdir

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/filelock"
)

// OwnerLock exists in a cluster that must not outlive the process that locks it.
func (d Dir) OwnerLock() string { return d.Path("owner.lock") }

// Expiry holds the time at which a cluster with a TTL is removed.
func (d Dir) Expiry() string { return d.Path("expires") }

// Own ties the cluster's life to this process, until Disown or release. The
// caller holds the directory's lock.
func (d Dir) Own() (release func(), err error) {
	if err := os.WriteFile(d.OwnerLock(), nil, 0o600); err != nil {
		return nil, err
	}
	// Other processes hold it only briefly, in isOrphaned.
	return filelock.Lock(context.Background(), d.OwnerLock())
}

// Disown lets the cluster outlive its owner.
func (d Dir) Disown() error { return os.Remove(d.OwnerLock()) }

func (d Dir) isOrphaned() bool {
	file, err := os.Open(d.OwnerLock())
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return filelock.TryRLockFile(file) == nil
}

// ExpireAt sets the end of the cluster's life.
func (d Dir) ExpireAt(end time.Time) error {
	return WriteFile(d.Expiry(), []byte(end.UTC().Format(time.RFC3339Nano)+"\n"))
}

// ExpiresAt is zero for a cluster that has no TTL.
func (d Dir) ExpiresAt() time.Time {
	// An unreadable file must not cause the cluster's deletion.
	text, _ := os.ReadFile(d.Expiry())
	end, _ := time.Parse(time.RFC3339Nano, strings.TrimSpace(string(text)))
	return end
}

// Overdue says why the cluster should be gone by now, or is empty. Act on
// the answer only while holding the directory's lock.
func (d Dir) Overdue(now time.Time) string {
	if d.isOrphaned() {
		return "the `kwokctl run` that made it is gone"
	}
	if end := d.ExpiresAt(); !end.IsZero() && !now.Before(end) {
		return "its --ttl has passed"
	}
	return ""
}
