// Package sandbox runs programs in Linux namespaces, as an ordinary user and with no container
// engine. A program sees none of the host's files, processes, variables or network.
package sandbox

import (
	"net/netip"
	"os"
	"syscall"
	"time"
)

// PodSpec describes what the containers of one pod share.
type PodSpec struct {
	Hostname string
	// Addresses has one for each family. Pods with the same addresses share one network.
	Addresses []netip.Addr
	// ShareProcesses puts the containers into one PID namespace.
	ShareProcesses bool
	// Sysctls are set in the pod's own network and IPC namespaces. Any other is an error.
	Sysctls map[string]string
}

// ContainerSpec describes a container and its first process.
type ContainerSpec struct {
	// Root is the directory with its files, which is never changed. Empty gives an empty root.
	Root         string
	ReadOnlyRoot bool
	Mounts       []Mount
	// User and Group are the only ids that exist in the container, and own all its files.
	User, Group uint32
	Command     Command
}

// Mount shows a file or directory of the host in a container.
type Mount struct {
	Source string
	// SubPath selects a part of Source, and is made as a directory if it is missing.
	// Containers may have written to Source, so a link in it never leads outside.
	SubPath string
	// Target is the path in the container. Mounts may come in any order. A missing mount point
	// in another mount is made in that one's Source, even if it is read-only.
	Target   string
	ReadOnly bool
	// InMemory makes Source the name of a tmpfs that the pod's containers share.
	InMemory bool
}

// Command is a program to start in a container.
type Command struct {
	// Args begin with the program, which is looked for on the PATH of Env.
	Args, Env []string
	// Dir is made if it is missing. Empty means the root.
	Dir string
	// Stdin, Stdout and Stderr are /dev/null if nil. The caller closes its copies.
	Stdin, Stdout, Stderr *os.File
	// Terminal gives the program a terminal in place of those three.
	Terminal bool
	// Width and Height are the terminal's first size, in characters.
	Width, Height uint16
}

// Exit is how a process ended.
type Exit struct {
	// Code is 128 plus the signal's number for a process that a signal ended.
	Code int
}

// Usage is what the processes of a container have used.
type Usage struct {
	// CPU counts from the container's start.
	CPU         time.Duration
	MemoryBytes int64
}

// Signal is a Linux signal.
type Signal = syscall.Signal
