package controlplane

import (
	"context"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3/raftpb"
)

// restfulTickMs is the heartbeat of a lone member that hastenElection serves.
const restfulTickMs = 250

// hastenElection has a lone member elect itself now, where it would sit out a random timeout
// in case others did so too. The message is the one by which a leader hands over.
func hastenElection(ctx context.Context, server *etcdserver.EtcdServer) {
	self := uint64(server.MemberID())
	// Raft refuses until the log's changes of membership are applied.
	for server.Lead() == 0 && ctx.Err() == nil {
		if len(server.Cluster().Members()) == 1 &&
			server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}) != nil {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}
