package command

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// The commands that rewriting adds.
const (
	hookJob       = "job"
	hookJobEnd    = "job-end"
	hookPipe      = "pipe"
	hookPipeLeft  = "pipe-left"
	hookPipeRight = "pipe-right"
	hookPipeEnd   = "pipe-end"
	hookChild     = "child"
	hookIterate   = "round"
)

// maxRunTime is the time past which a command counts as running forever.
const maxRunTime = 100 * 365 * 24 * time.Hour

// fork is a background job or a pipeline that is being followed. A job is
// followed to its end at once, and the clock is then turned back.
type fork struct {
	background bool
	began      time.Duration
	// errExit is the shell's -e, which is off between the children so that the hooks run.
	errExit bool
	// siblings are the jobs of the shell that forked.
	siblings    []job
	pipe        file
	left, right int
}

// job is a background job that has been followed and not yet waited for.
type job struct {
	id      string
	end     time.Duration
	forever bool
	code    int
}

// jobID is the process id of the nth job. The container's command has 1.
func jobID(n int) string { return strconv.Itoa(n + 1) }

// hook acts on a command that rewriting added, and returns the one to run in its place.
func (f *follower) hook(name string, args []string, lastCode int) ([]string, error) {
	nothing := []string{":"}
	switch {
	case f.hung && (name == hookJob || name == hookPipe || name == hookIterate || name == hookChild):
		return nil, errForever
	case name == hookIterate:
		index, err := strconv.Atoi(args[0])
		if err != nil {
			return nil, f.giveUp()
		}
		return nothing, f.iterate(&f.loops[index], args[1])
	case name == hookJob || name == hookPipe:
		if len(f.forks) >= maxNesting {
			return nil, f.giveUp()
		}
		f.forks = append(f.forks, &fork{background: name == hookJob, began: f.now, errExit: strings.Contains(args[0], "e"), siblings: f.jobs})
		f.jobs = nil
		return []string{"set", "+e"}, nil
	}

	current := f.forks[len(f.forks)-1]
	switch name {
	case hookChild:
		if current.errExit {
			return []string{"set", "-e"}, nil
		}
	case hookPipeLeft:
		// The right side gets all its input at once, which is only true if that took no time.
		if current.left = lastCode; f.hung || f.now != current.began {
			return nil, f.giveUp()
		}
	case hookPipeRight:
		current.right = lastCode
	case hookPipeEnd:
		f.forks, f.jobs = f.forks[:len(f.forks)-1], current.siblings
		if pipefail := lastCode == 0; pipefail && current.right == 0 {
			return exitWith(current.left), nil
		}
		return exitWith(current.right), nil
	case hookJobEnd:
		f.lastJob++
		f.forks = f.forks[:len(f.forks)-1]
		f.jobs = append(current.siblings, job{id: jobID(f.lastJob), end: f.now, forever: f.hung, code: lastCode})
		f.now, f.hung = current.began, false
	}
	return nothing, nil
}

// exitWith is the program exit, which unlike the built-in leaves the shell running.
func exitWith(code int) []string { return []string{"/bin/exit", strconv.Itoa(code)} }

// wait moves the clock to the end of the jobs with these ids, or of all.
func (f *follower) wait(ids []string) ([]string, error) {
	jobs, code := f.jobs, 0
	if len(ids) == 0 {
		f.jobs = nil
	} else {
		jobs = nil
		for _, id := range ids {
			index := slices.IndexFunc(f.jobs, func(j job) bool { return j.id == id })
			if index < 0 {
				return nil, f.giveUp()
			}
			jobs, code = append(jobs, f.jobs[index]), f.jobs[index].code
		}
	}
	for _, job := range jobs {
		if job.forever {
			return nil, f.hang()
		}
		f.now = max(f.now, job.end)
	}
	return exitWith(code), nil
}

// hang marks the current background job, or else the whole command, as running forever.
func (f *follower) hang() error {
	f.hung = true
	if !slices.ContainsFunc(f.forks, func(fork *fork) bool { return fork.background }) {
		if len(f.forks) > 0 {
			return f.giveUp() // What the rest of the pipeline does is not known.
		}
		f.stop(errForever)
	}
	return errForever
}
