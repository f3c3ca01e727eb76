package job

import (
	"context"
	"syscall"
	"testing"
	"time"
)

// If the second signal counted, it would end the test's process with 130.
func TestASignalThatIsSentTwiceOnlyCancels(t *testing.T) {
	var signals Signals
	ctx, cancel := signals.Context(t.Context())
	defer cancel()
	at := time.Unix(1, 0)
	signals.route(syscall.SIGINT, at)
	signals.route(syscall.SIGINT, at.Add(time.Millisecond))
	if cause := context.Cause(ctx); Code(cause) != 130 {
		t.Errorf("got %v", cause)
	}
}
