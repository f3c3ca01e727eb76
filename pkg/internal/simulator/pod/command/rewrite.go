package command

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// trapPrefix starts the names of the functions into which the actions of traps are moved.
const trapPrefix = "__trap_"

// rewriter makes one script safe to interpret.
type rewriter struct {
	follower *follower
	// functions tells what the script's functions may do to a loop that calls them.
	functions exits
	// patterns are the words that are matched against, and fields those in which braces expand.
	patterns, fields map[*syntax.Word]bool
	refused          bool
}

func (f *follower) rewrite(script *syntax.File) error {
	r := &rewriter{follower: f, patterns: map[*syntax.Word]bool{}, fields: map[*syntax.Word]bool{}}
	var nodes []syntax.Node
	syntax.Walk(script, func(node syntax.Node) bool {
		nodes = append(nodes, node)
		return true
	})
	// Each pass leaves alone what those before it have added.
	for _, pass := range []func(syntax.Node){r.inspect, r.markLoop, r.meterWord, r.checkArithmetic, r.serialize} {
		for _, node := range nodes {
			if pass(node); r.refused {
				return errUnsupported
			}
		}
	}
	return nil
}

func (r *rewriter) refuseIf(refused bool) { r.refused = r.refused || refused }

// inspect rejects what cannot be made safe, and collects what later passes need.
func (r *rewriter) inspect(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ProcSubst, *syntax.CoprocClause, *syntax.TimeClause, *syntax.ExtGlob:
		r.refused = true
	case *syntax.FuncDecl:
		r.functions = r.functions.or(r.exitsOf(node.Body))
		r.refuseIf(node.Name == nil || slices.Contains([]string{":", "true", "false", "set", "exit"}, node.Name.Value))
	case *syntax.ForClause:
		r.refuseIf(node.Select)
	case *syntax.Redirect:
		r.refuseIf(!supported(node))
	case *syntax.DeclClause:
		r.refuseIf(node.Variant.Value == "nameref" || len(node.Args) == 0)
		for _, arg := range node.Args {
			r.refuseIf(arg.Name == nil && !slices.Contains([]string{"-x", "-r", "-a", "-g"}, arg.Value.Lit()))
			r.fields[arg.Value] = true
		}
	case *syntax.ParamExp:
		r.inspectParameter(node)
	case *syntax.UnaryTest:
		r.refuseIf(node.Op == syntax.TsVarSet)
	case *syntax.BinaryTest:
		if word, ok := node.Y.(*syntax.Word); ok {
			r.patterns[word] = true
		}
	case *syntax.CaseItem:
		mark(r.patterns, node.Patterns...)
	case *syntax.CallExpr:
		mark(r.fields, node.Args...)
	case *syntax.WordIter:
		mark(r.fields, node.Items...)
	case *syntax.ArrayElem:
		mark(r.fields, node.Value)
	}
}

func mark(set map[*syntax.Word]bool, words ...*syntax.Word) {
	for _, word := range words {
		set[word] = true
	}
}

func supported(redirect *syntax.Redirect) bool {
	if redirect.N != nil && !slices.Contains([]string{"0", "1", "2"}, redirect.N.Value) {
		return false
	}
	switch redirect.Op {
	case syntax.DplOut:
		return slices.Contains([]string{"1", "2", "-"}, redirect.Word.Lit())
	case syntax.RdrIn, syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return true
	}
	return false
}

// serialize turns pipelines and background jobs, which the interpreter would
// give goroutines, into subshells that run one after the other. See jobs.go.
func (r *rewriter) serialize(node syntax.Node) {
	stmt, ok := node.(*syntax.Stmt)
	if !ok {
		return
	}
	r.hoistTrap(stmt)
	if slices.ContainsFunc(stmt.Redirs, func(redirect *syntax.Redirect) bool {
		return redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc || redirect.Op == syntax.WordHdoc
	}) {
		// A here-document takes a pipe without passing the handler that charges for one.
		for range stmt.Redirs {
			stmt.Redirs = slices.Insert(stmt.Redirs, 0, &syntax.Redirect{Op: syntax.RdrIn, Word: quoted("/dev/null")})
		}
	}
	if pipe, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		output := syntax.RdrOut
		if pipe.Op == syntax.PipeAll {
			output = syntax.RdrAll
		}
		pipefail := &syntax.TestClause{X: &syntax.UnaryTest{Op: syntax.TsOptSet, X: quoted("pipefail")}}
		stmt.Cmd = subshell(
			hookCall(hookPipe, shellOptions()),
			child(pipe.X, &syntax.Redirect{Op: output, Word: quoted(hookMark + pipeFile)}), hookCall(hookPipeLeft),
			child(pipe.Y, &syntax.Redirect{Op: syntax.RdrIn, Word: quoted(hookMark + pipeFile)}), hookCall(hookPipeRight),
			&syntax.Stmt{Cmd: pipefail}, hookCall(hookPipeEnd),
		)
	}
	if stmt.Background {
		job := *stmt
		job.Background = false
		*stmt = syntax.Stmt{Cmd: subshell(hookCall(hookJob, shellOptions()), child(&job), hookCall(hookJobEnd))}
	}
}

// hoistTrap moves the action of a trap that can fire into a function, where it is rewritten like the rest.
func (r *rewriter) hoistTrap(stmt *syntax.Stmt) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) < 3 || call.Args[0].Lit() != "trap" ||
		!slices.ContainsFunc(call.Args[2:], func(event *syntax.Word) bool { return trapEvent(event.Lit()) != "" }) {
		return
	}
	text, ok := constant(call.Args[1])
	if !ok || text == "" || text == "-" {
		return
	}
	action, err := r.follower.parse(text)
	// The interpreter ignores an exit in a trap.
	if r.refuseIf(err != nil || strings.Contains(text, "exit")); r.refused {
		return
	}
	name := trapPrefix + strconv.Itoa(r.follower.fuel) // No two parses leave the same fuel.
	call.Args[1] = quoted(name)
	stmt.Cmd = &syntax.Block{Stmts: []*syntax.Stmt{
		{Cmd: &syntax.FuncDecl{Name: &syntax.Lit{Value: name}, Body: &syntax.Stmt{Cmd: &syntax.Block{Stmts: action.Stmts}}}},
		{Cmd: call},
	}}
}

// constant returns the text of a word in which nothing expands.
func constant(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	text := word.Lit()
	switch part := word.Parts[0].(type) {
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		text = (&syntax.Word{Parts: part.Parts}).Lit()
	}
	return text, text != "" && !strings.Contains(text, `\`)
}

func quoted(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: text}}}
}

// shellOptions is "$-".
func shellOptions() *syntax.Word {
	options := &syntax.ParamExp{Short: true, Param: &syntax.Lit{Value: "-"}}
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: []syntax.WordPart{options}}}}
}

// hookCall closes its standard error, which keeps it out of the trace of `set -x`.
func hookCall(name string, args ...*syntax.Word) *syntax.Stmt {
	return &syntax.Stmt{
		Cmd:    &syntax.CallExpr{Args: append([]*syntax.Word{quoted(hookMark + name)}, args...)},
		Redirs: []*syntax.Redirect{{Op: syntax.DplOut, N: &syntax.Lit{Value: "2"}, Word: quoted("-")}},
	}
}

func subshell(stmts ...*syntax.Stmt) *syntax.Subshell { return &syntax.Subshell{Stmts: stmts} }

func child(stmt *syntax.Stmt, redirects ...*syntax.Redirect) *syntax.Stmt {
	return &syntax.Stmt{Cmd: subshell(hookCall(hookChild), stmt), Redirs: redirects}
}
