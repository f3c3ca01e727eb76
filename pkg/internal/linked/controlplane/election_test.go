package controlplane

import (
	"io"
	"net/url"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
)

func TestLoneMemberDoesNotSitOutItsElectionTimeout(t *testing.T) {
	config := testutil.Must(etcdConfig([]string{"--data-dir", t.TempDir(), "--heartbeat-interval=5000", "--election-timeout=50000"}, io.Discard, nil))(t)
	anyPort := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ListenClientUrls, config.ListenPeerUrls = anyPort, anyPort
	// Each start finds a log that is long enough to be compacted. Without help, it would wait for a tick at least.
	for range 8 {
		etcd := testutil.Must(embed.StartEtcd(config))(t)
		began := time.Now()
		electNow(t.Context(), etcd.Server)
		if leader, waited := etcd.Server.Lead(), time.Since(began); leader == 0 || waited >= time.Duration(config.TickMs)*time.Millisecond {
			t.Errorf("the leader is %x after %s", leader, waited)
		}
		<-etcd.Server.ReadyNotify()
		for range 120 {
			testutil.Must(etcd.Server.Put(t.Context(), &etcdserverpb.PutRequest{Key: []byte("key")}))(t)
		}
		etcd.Close()
	}
}
