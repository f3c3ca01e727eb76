package controlplane

import (
	"context"
	"expvar"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// idleTickMs is the heartbeat interval of a single member, which needs no quick one once electNow elects it.
const idleTickMs = 250

// electNow has a single member elect itself now, without waiting for raft's random
// election timeout. The message is the one that transfers leadership.
func electNow(ctx context.Context, server *etcdserver.EtcdServer) {
	self := uint64(server.MemberID())
	for server.Lead() == 0 && ctx.Err() == nil {
		if len(server.Cluster().Members()) == 1 && logApplied() &&
			server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}) != nil {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// logApplied asks raft, which learns it later than the server does. Before a campaign it reads
// the entries that it takes for unapplied, and panics if the server has compacted them meanwhile.
func logApplied() bool {
	status := expvar.Get("raft.status").(expvar.Func).Value().(raft.Status)
	return status.Applied >= status.GetCommit()
}
