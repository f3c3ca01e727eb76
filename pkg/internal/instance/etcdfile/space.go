package etcdfile

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// FullError means that the objects alone, with no history, fill etcd's quota.
type FullError struct {
	// Size is that of the database, in bytes.
	Size int64
}

func (e *FullError) Error() string { return fmt.Sprintf("etcd's database needs %d bytes", e.Size) }

// ReclaimSpace does nothing unless etcd has the alarm NOSPACE, with which it refuses all writes, also after
// a restart. It then drops the history, shrinks the file and clears the alarm, or returns a FullError.
func ReclaimSpace(ctx context.Context, endpoint string, credentials *tls.Config, quota int64) (reclaimed bool, err error) {
	client, err := dial(ctx, endpoint, credentials)
	if err != nil {
		return false, err
	}
	defer func() { _ = client.Close() }()
	// Unlike the client's own AlarmList, this does not wait for an etcd that is down.
	listed, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Alarm(ctx, &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_GET})
	if err != nil {
		return false, err
	}
	index := slices.IndexFunc(listed.Alarms, func(alarm *etcdserverpb.AlarmMember) bool { return alarm.Alarm == etcdserverpb.AlarmType_NOSPACE })
	if index < 0 {
		return false, nil
	}
	size, err := shrink(ctx, client, endpoint)
	if err != nil {
		return false, err
	}
	// With less free space than this, the writes at startup would raise the alarm again.
	if free := min(quota/10, 1<<20); size+free > quota {
		return false, &FullError{Size: size}
	}
	_, err = client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(listed.Alarms[index]))
	return err == nil, err
}

// shrink returns the size that the database has afterwards.
func shrink(ctx context.Context, client *clientv3.Client, endpoint string) (int64, error) {
	status, err := client.Status(ctx, endpoint)
	if err != nil {
		return 0, err
	}
	if _, err := client.Compact(ctx, status.Header.Revision, clientv3.WithCompactPhysical()); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return 0, err
	}
	if _, err := client.Defragment(ctx, endpoint); err != nil {
		return 0, err
	}
	if status, err = client.Status(ctx, endpoint); err != nil {
		return 0, err
	}
	return status.DbSize, nil
}
