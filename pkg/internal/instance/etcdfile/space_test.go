package etcdfile

import (
	"bytes"
	"crypto/tls"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// A start checks the quota while etcd may still be coming up.
func TestAFailedConnectionPrintsNothing(t *testing.T) {
	const variable = "TEST_ETCD_ENDPOINT"
	if endpoint := os.Getenv(variable); endpoint != "" {
		if _, err := ReclaimSpace(t.Context(), endpoint, &tls.Config{}, 1<<30); err == nil {
			t.Error("got no error from a closed port")
		}
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.NoError(t, err)
	_ = listener.Close()

	// gRPC's logger belongs to the process. In kwokctl, the linked API server makes it print warnings.
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(child.Environ(), variable+"=https://"+listener.Addr().String(), "GRPC_GO_LOG_SEVERITY_LEVEL=warning")
	var stderr bytes.Buffer
	child.Stderr = &stderr
	if output, err := child.Output(); err != nil || stderr.Len() > 0 {
		t.Errorf("got %v, the output %q and the log %q; want no log", err, output, &stderr)
	}
}
