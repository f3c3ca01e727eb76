package workdir

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// RequireOwn refuses a cluster that another user created. That happens to root under `sudo -E`.
func (d Dir) RequireOwn() error {
	info, err := os.Stat(d.ConfigFile())
	if err != nil {
		return nil //nolint:nilerr // A cluster that is missing or unreadable gets its own error.
	}
	owner := uidOf(info)
	if owner == os.Geteuid() || d.givesNewFilesTo(owner) {
		return nil
	}
	name := "uid " + strconv.Itoa(owner)
	if account, err := user.LookupId(strconv.Itoa(owner)); err == nil {
		name = account.Username
	}
	return fmt.Errorf("cluster %q belongs to another user, %s, who could not use files that you write there: run the command as that user, without sudo, or take the cluster over with `chown -R %d %s`",
		d.Name(), name, os.Geteuid(), d)
}

// givesNewFilesTo detects file systems that map owners, such as NFS with root_squash or a virtual machine's share.
func (d Dir) givesNewFilesTo(uid int) bool {
	probe, err := os.CreateTemp(string(d), "owner-")
	if err != nil {
		return false
	}
	defer func() { _, _ = probe.Close(), os.Remove(probe.Name()) }()
	info, err := probe.Stat()
	return err == nil && uidOf(info) == uid
}

func uidOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
