package command

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// maxIterations is how many iterations of an endless loop are followed, for their log.
const maxIterations = 100

// loop is a loop whose condition always holds, and which has no statement that leaves it.
type loop struct {
	// mayFail says that `set -e` could still end it.
	mayFail    bool
	iterations int
	began      time.Duration
}

// exits tells how statements could end a loop around them.
type exits struct{ mayLeave, mayFail bool }

func (e exits) or(other exits) exits {
	return exits{mayLeave: e.mayLeave || other.mayLeave, mayFail: e.mayFail || other.mayFail}
}

func (r *rewriter) exitsOf(stmts ...*syntax.Stmt) exits {
	var found exits
	syntax.Walk(&syntax.Block{Stmts: stmts}, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
			found.mayFail = true
		case *syntax.CallExpr:
			if len(node.Args) == 0 {
				break
			}
			switch programName(node.Args[0].Lit()) {
			case "", "break", "exit", "return", "exec", "command", "builtin", "set":
				found.mayLeave = true
			case "continue":
				found.mayLeave = found.mayLeave || len(node.Args) > 1
			case ":", "true", "echo", "printf", "sleep", "wait", "touch":
			default:
				found.mayFail = true
			}
		}
		// Each nested loop is walked again, so walking costs fuel too.
		r.refuseIf(r.follower.spend(1) != nil)
		return !r.refused
	})
	return found
}

// markLoop adds a hook to an endless loop that counts its iterations.
func (r *rewriter) markLoop(node syntax.Node) {
	var body *[]*syntax.Stmt
	switch node := node.(type) {
	case *syntax.WhileClause:
		if len(node.Cond) == 1 && alwaysGives(node.Cond[0], !node.Until) {
			body = &node.Do
		}
	case *syntax.ForClause:
		if header, ok := node.Loop.(*syntax.CStyleLoop); ok && header.Cond == nil {
			body = &node.Do
		}
	}
	if body == nil {
		return
	}
	if found := r.exitsOf(*body...).or(r.functions); !found.mayLeave {
		f := r.follower
		*body = slices.Insert(*body, 0, hookCall(hookIterate, quoted(strconv.Itoa(len(f.loops))), shellOptions()))
		f.loops = append(f.loops, loop{mayFail: found.mayFail})
	}
}

// alwaysGives reports whether a condition that has given this result once is sure to keep giving it.
func alwaysGives(condition *syntax.Stmt, success bool) bool {
	call, ok := condition.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || condition.Negated {
		return false
	}
	switch programName(call.Args[0].Lit()) {
	case "true", ":", "sleep", "echo":
		return success
	case "false":
		return !success
	case "[", "test":
		// With a constant or two there is no file to test.
		return !slices.ContainsFunc(call.Args[1:], func(arg *syntax.Word) bool {
			text, ok := constant(arg)
			return !ok || len(text) == 2 && text[0] == '-'
		})
	}
	return false
}

// iterate is called at the start of each iteration of an endless loop, with the shell's options.
func (f *follower) iterate(loop *loop, options string) error {
	if loop.mayFail && strings.Contains(options, "e") {
		return nil
	}
	if loop.iterations++; loop.iterations == 1 {
		loop.began = f.now
	}
	if loop.iterations == 1 || loop.iterations <= maxIterations && f.log.size < maxLog/2 {
		return nil
	}
	if loop.iterations = 0; f.now == loop.began {
		return f.giveUp()
	}
	return f.hang()
}
