package etcdfile

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// Save writes a snapshot of a running etcd to a file that only its owner can
// read. The file appears whole or not at all, and replaces none.
func Save(ctx context.Context, endpoint string, credentials *tls.Config, path string) error {
	if err := requireAbsent(path); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("write %s: %w; choose a path in a directory that exists and that you may write to", path, cmp.Or(errors.Unwrap(err), err))
	}
	defer func() { _ = file.Cleanup() }()
	if err = fetch(ctx, endpoint, credentials, file); err == nil {
		err = Verify(file.Name())
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	if err := requireAbsent(path); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func requireAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists: remove it, or give another --path", path)
	}
	return nil
}

func fetch(ctx context.Context, endpoint string, credentials *tls.Config, to io.Writer) error {
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{endpoint}, TLS: credentials, Context: ctx, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithNoProxy()},
	})
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	// The client's own Snapshot would wait for good for an etcd that is down.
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
