// Package command works out what a container's command would do, without running it.
//
// The interpreter of mvdan.cc/sh does the work. rewrite.go first replaces everything in the
// syntax tree that would start a goroutine or access the host with hooks: commands and file
// names that start with hookMark, which the interpreter's handlers pass back to this package.
package command

import (
	"context"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// The limits past which a command cannot be followed.
const (
	// maxFuel bounds all work. A byte that is expanded, passed or written costs one.
	maxFuel  = 4 << 20
	stepCost = 32
	// inputCost is high because the interpreter makes a pipe for each input.
	inputCost = 8 << 10

	maxScript  = 64 << 10
	maxValue   = 32 << 10
	maxPattern = 256
	maxLog     = 64 << 10
	// maxNesting holds for shells in shells, and for pipelines and jobs in one another.
	maxNesting = 16
	// maxRealTime is a safety net. The fuel runs out long before it.
	maxRealTime = 5 * time.Second
)

// These two are Unicode noncharacters, so no real text has them.
const (
	hookMark = "\uFDD0"
	// unknownMark stands for a value that only a real container would know.
	unknownMark = "\uFDD1"
)

var (
	errUnsupported = errors.New("the command cannot be followed")
	errForever     = errors.New("the command never ends")
)

// Line is one line of a container's log, without its newline.
type Line struct {
	// After is the time since the container started.
	After time.Duration
	Text  string
}

// Outcome is what a command does.
type Outcome struct {
	// RunTime and ExitCode are zero for a command that runs Forever.
	RunTime  time.Duration
	Forever  bool
	ExitCode int32
	// Log has both output streams in order of time. For an endless loop it has the first iterations.
	Log []Line
}

// follower is the state of one container. Only one goroutine touches it.
type follower struct {
	ctx  context.Context
	stop context.CancelCauseFunc

	fuel int
	// scriptBytes raises the cost of a step in a long script, where one step can do more.
	scriptBytes int
	// maxArgsSize is the size of the largest list of arguments, and so bounds that of $@.
	maxArgsSize int
	shells      int

	now time.Duration
	// hung is true if the current background job blocks forever.
	hung    bool
	forks   []*fork
	jobs    []job
	lastJob int
	loops   []loop

	// hidden are the prefixes of variables that envFrom may set to unknown values.
	hidden []string
	random *rand.Rand
	files  map[string]*file
	log    logWriter
}

// follow returns what argv does in an environment of NAME=VALUE pairs, or false if it cannot be
// followed, as when it reads a hidden variable. The same input always gives the same result.
func follow(argv, env, hidden []string) (outcome Outcome, ok bool) {
	if len(argv) == 0 {
		return Outcome{}, false
	}
	defer func() {
		if recover() != nil {
			outcome, ok = Outcome{}, false
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), maxRealTime)
	defer cancel()
	f := &follower{fuel: maxFuel, hidden: hidden, random: seeded(argv, env), files: map[string]*file{}}
	f.log.follower = f
	f.ctx, f.stop = context.WithCancelCause(ctx)
	defer f.stop(nil)

	code := f.run(process{argv: argv, env: env, stdout: &f.log, stderr: &f.log})
	switch cause := context.Cause(f.ctx); {
	case cause == nil:
		// Background jobs end with the container.
		log := slices.DeleteFunc(f.log.sorted(), func(line Line) bool { return line.After > f.now })
		return Outcome{RunTime: f.now, ExitCode: int32(code), Log: log}, true
	case errors.Is(cause, errForever):
		return Outcome{Forever: true, Log: f.log.sorted()}, true
	}
	return Outcome{}, false
}

func seeded(argv, env []string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.Join(slices.Concat(argv, env), "\x00")))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

// giveUp ends the whole run, also from inside a subshell.
func (f *follower) giveUp() error {
	f.stop(errUnsupported)
	return errUnsupported
}

// spend takes fuel, and returns an error once the run is over.
func (f *follower) spend(cost int) error {
	if f.fuel -= cost; f.fuel < 0 {
		return f.giveUp()
	}
	return f.ctx.Err()
}

// meteredContext counts steps: the interpreter asks for Err before each one.
type meteredContext struct {
	context.Context
	follower *follower
}

func (c meteredContext) Err() error {
	return c.follower.spend(stepCost + c.follower.scriptBytes/64)
}
