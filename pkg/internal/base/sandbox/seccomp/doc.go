// Package seccomp builds the system call filter of containers.
package seccomp
