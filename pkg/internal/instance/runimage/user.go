package runimage

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// The columns of /etc/passwd. /etc/group has its name and id in the same places.
const (
	nameColumn  = 0
	idColumn    = 2
	groupColumn = 3
	homeColumn  = 5
)

const maxTableSize = 4 << 20

// HasUser reports whether the source says who runs it, as an image does even without a USER. A program and a directory do not.
func (i Image) HasUser() bool { return i.user != "" }

// UserName returns the image's USER if that is a name, and "" for a number.
func (i Image) UserName() string {
	user, _, _ := strings.Cut(i.user, ":")
	if _, isNumber := parseID(user); isNumber {
		return ""
	}
	return user
}

// User returns the ids and the home of the image's USER, or of root.
func (i Image) User() (uid, gid uint32, home string, err error) {
	user, group, _ := strings.Cut(i.user, ":")
	if uid, err = i.idOf("/etc/passwd", cmp.Or(user, "0")); err != nil {
		return 0, 0, "", err
	}
	gid, home = i.Account(uid)
	if group != "" {
		gid, err = i.idOf("/etc/group", group)
	}
	return uid, gid, home, err
}

// Account returns the group and the home that the image has for a user, such as a container's runAsUser.
// For a user that it does not list, they are 0 and /.
func (i Image) Account(uid uint32) (gid uint32, home string) {
	row := i.findRow("/etc/passwd", idColumn, strconv.FormatUint(uint64(uid), 10))
	if len(row) <= homeColumn {
		return 0, "/"
	}
	gid, _ = parseID(row[groupColumn])
	return gid, cmp.Or(row[homeColumn], "/")
}

func (i Image) idOf(table, name string) (uint32, error) {
	if id, isNumber := parseID(name); isNumber {
		return id, nil
	}
	if row := i.findRow(table, nameColumn, name); len(row) > idColumn {
		if id, isNumber := parseID(row[idColumn]); isNumber {
			return id, nil
		}
	}
	if name == "root" {
		return 0, nil
	}
	return 0, fmt.Errorf("the image's USER names %s, which its %s lacks; set runAsUser and runAsGroup, or use numbers in USER", name, table)
}

func parseID(text string) (id uint32, isNumber bool) {
	number, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, false
	}
	return uint32(number), true
}

// findRow returns the first row of a table that has the value in a column. A table that cannot be read has none.
func (i Image) findRow(table string, column int, value string) []string {
	if i.Root == "" {
		return nil
	}
	// A link in a directory source must not lead to the host's file.
	path, err := securejoin.SecureJoin(i.Root, table)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxTableSize))
	for line := range strings.Lines(string(content)) {
		if row := strings.Split(strings.TrimSpace(line), ":"); len(row) > column && row[column] == value {
			return row
		}
	}
	return nil
}
