package namespace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// SetSysctls sets sysctls of the calling thread's network and IPC namespaces.
func SetSysctls(sysctls map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(sysctls)) {
		path := sysctlPath(name)
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(path, prefix) }
		if !fs.ValidPath(path) || !slices.ContainsFunc([]string{"net/", "kernel/shm", "kernel/msg", "kernel/sem", "fs/mqueue/"}, hasPrefix) {
			return fmt.Errorf("sysctl %s is not of a pod's network or IPC namespace", name)
		}
		if err := setSysctl(path, sysctls[name]); err != nil {
			return err
		}
	}
	return nil
}

// sysctlPath follows Kubernetes: if a name's first separator is a dot, its slashes stand for dots.
func sysctlPath(name string) string {
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '/' {
		return name
	}
	return strings.NewReplacer(".", "/", "/", ".").Replace(name)
}

func setSysctl(path, value string) error {
	file, err := os.OpenFile("/proc/sys/"+path, os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteString(value)
		_ = file.Close()
	}
	if err != nil {
		return fmt.Errorf("set sysctl %s to %q: %w", strings.ReplaceAll(path, "/", "."), value, errors.Unwrap(err))
	}
	return nil
}
