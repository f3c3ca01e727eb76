package hostexec

import (
	"fmt"
	"math"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"k8s.io/utils/ptr"
)

// CheckIDs refuses a number that the kernel would cut down to another id, such as root's.
func CheckIDs(ids ...*int64) error {
	for _, id := range ids {
		if id != nil && (*id < 0 || *id > math.MaxInt32) {
			return fmt.Errorf("%d is not an id of a user or group; give one from 0 to %d", *id, math.MaxInt32)
		}
	}
	return nil
}

func credentialOf(uid, gid *int64) (*syscall.Credential, error) {
	if err := CheckIDs(uid, gid); err != nil || uid == nil && gid == nil {
		return nil, err
	}
	if gid == nil {
		account, err := user.LookupId(strconv.FormatInt(*uid, 10))
		if err != nil {
			return nil, fmt.Errorf("find the group of runAsUser: %w; name a user of the cluster's host, or add runAsGroup", err)
		}
		primary, err := strconv.ParseInt(account.Gid, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("read the group of user %s: %w", account.Username, err)
		}
		gid = &primary
	}
	// Only root may drop its other groups.
	return &syscall.Credential{Uid: uint32(ptr.Deref(uid, int64(os.Getuid()))), Gid: uint32(*gid), NoSetGroups: os.Geteuid() != 0}, nil
}
