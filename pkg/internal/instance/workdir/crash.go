package workdir

import "os"

// Crash is where a daemon that has been ready records a fatal error. A kill leaves it empty.
func (d Dir) Crash() string { return d.Path("crash.txt") }

// HasCrash reports whether the daemon has recorded a fatal error, after which the cluster is restarted.
func (d Dir) HasCrash() bool {
	info, err := os.Stat(d.Crash())
	return err == nil && info.Size() > 0
}

// Handover holds what the next daemon needs to know about the components after a crash.
func (d Dir) Handover() string { return d.Path("handover.json") }
