package virtualtime

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"net/http"
	"strings"
	"time"
	_ "unsafe" // for go:linkname

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/test/bufconn"
)

//go:linkname maxRevisionsPerSync go.etcd.io/etcd/server/v3/storage/mvcc.watchBatchMaxRevs
var maxRevisionsPerSync int

//go:linkname maxWatchersPerSync go.etcd.io/etcd/server/v3/storage/mvcc.maxWatchersPerSync
var maxWatchersPerSync int

// syncWatchersAtOnce has slow watchers catch up in one pass. After a pass that leaves
// some behind, etcd pauses for as long as the pass took, and panics if that is no time.
func syncWatchersAtOnce() { maxRevisionsPerSync, maxWatchersPerSync = math.MaxInt, math.MaxInt }

// etcdListener is where the API server's own gRPC clients reach etcd.
type etcdListener = bufconn.Listener

// AdaptEtcd takes the listeners out of etcd's configuration. The function
// that it returns serves clients in their place, until its own result is called.
func (a *Adapter) AdaptEtcd(config *embed.Config) func(*etcdserver.EtcdServer) (stop func(), err error) {
	address := config.ListenClientUrls[0].Host
	config.ListenClientUrls, config.ListenPeerUrls = nil, nil
	// These timers would take most of an idle cluster's time. The write-ahead log has every write, however late a batch is committed.
	config.TickMs, config.ElectionMs = 2000, 10000
	config.BackendBatchInterval, config.BackendBatchLimit = 5*time.Minute, 200
	syncWatchersAtOnce()

	return func(server *etcdserver.EtcdServer) (func(), error) {
		tlsConfig, err := config.ClientTLSInfo.ServerConfig()
		if err != nil {
			return nil, err
		}
		pings := grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: config.GRPCKeepAliveMinTime})
		rpc, plain := v3rpc.Server(server, tlsConfig, nil, pings), http.NewServeMux()
		etcdhttp.HandleHealth(server.Logger(), plain, server)
		etcdhttp.HandleMetrics(plain)
		etcdhttp.HandleVersion(plain, server)
		inner := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
				rpc.ServeHTTP(w, r)
			} else {
				plain.ServeHTTP(w, r)
			}
		})
		outer := &http.Server{Handler: a.front(inner), TLSConfig: tlsConfig.Clone(), ReadHeaderTimeout: time.Minute}
		a.clock.Call(func() {
			var listener net.Listener
			if listener, err = (&net.ListenConfig{}).Listen(context.Background(), "tcp", address); err == nil {
				go func() { _ = outer.Serve(tls.NewListener(listener, outer.TLSConfig)) }()
			}
		})
		if err != nil {
			return nil, err
		}
		memory := bufconn.Listen(1 << 20)
		a.etcd.Store(memory)
		go func() { _ = rpc.Serve(memory) }()
		return func() {
			a.clock.Call(func() { _ = outer.Close() })
			rpc.Stop()
		}, nil
	}
}
