package workdir

import (
	"os"
	"testing"
	"time"
)

func TestOverdue(t *testing.T) {
	dir, now := Dir(t.TempDir()), time.Now()
	check := func(when string, err error, want bool) {
		t.Helper()
		if reason := dir.Overdue(now); err != nil || (reason != "") != want {
			t.Errorf("%s: got %q and %v, want overdue %t", when, reason, err, want)
		}
	}
	check("an ordinary cluster", nil, false)
	release, err := dir.Own()
	check("owned", err, false)
	release()
	check("orphaned", nil, true)
	check("disowned", dir.Disown(), false)
	check("before the TTL", dir.ExpireAt(now.Add(time.Millisecond)), false)
	check("at the TTL", dir.ExpireAt(now), true)
	check("garbled", os.WriteFile(dir.Expiry(), []byte("soon"), 0o600), false)
}
