package etcdfile

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/grpclog"

	"github.com/kwokctl/kwokctl/pkg/internal/base/atomicfile"
)

// Save writes a snapshot of a running etcd to a file that only its owner can
// read. The file is written atomically, and must not exist yet.
func Save(ctx context.Context, endpoint string, credentials *tls.Config, path string) error {
	return atomicfile.Create(path, func(file *os.File) error {
		err := fetch(ctx, endpoint, credentials, file)
		if err == nil {
			err = Verify(file.Name())
		}
		if err != nil {
			return fmt.Errorf("save %s: %w", path, err)
		}
		return nil
	})
}

// silenceGRPC keeps gRPC's warnings of failed connections off the user's terminal. The calls return those errors.
var silenceGRPC = sync.OnceFunc(func() { grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard)) })

func dial(ctx context.Context, endpoint string, credentials *tls.Config) (*clientv3.Client, error) {
	silenceGRPC()
	return clientv3.New(clientv3.Config{
		Endpoints: []string{endpoint}, TLS: credentials, Context: ctx, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithNoProxy()},
	})
}

func fetch(ctx context.Context, endpoint string, credentials *tls.Config, to io.Writer) error {
	client, err := dial(ctx, endpoint, credentials)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	// The client's own Snapshot would wait forever for an etcd that is down.
	stream, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Snapshot(ctx, &etcdserverpb.SnapshotRequest{})
	for err == nil {
		var part *etcdserverpb.SnapshotResponse
		if part, err = stream.Recv(); err == nil {
			_, err = to.Write(part.GetBlob())
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
