package command

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// process is what a program is started with. A nil stdin is the container's own.
type process struct {
	argv, env      []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

// shell follows `sh [OPTIONS] -c SCRIPT [NAME [ARG...]]`.
func (f *follower) shell(p process) (uint8, error) {
	var options []string
	args, hasScript := p.argv[1:], false
	for len(args) > 0 && len(args[0]) > 1 && strings.ContainsAny(args[0][:1], "-+") {
		group := args[0]
		args = args[1:]
		if group == "--" {
			break
		}
		if group == "--login" || group == "--noprofile" || group == "--norc" {
			continue
		}
		for _, letter := range group[1:] {
			switch {
			case letter == 'c':
				hasScript = true
			case letter == 'o' && len(args) > 0:
				options, args = append(options, group[:1]+"o", args[0]), args[1:]
			case letter != 'l':
				options = append(options, group[:1]+string(letter))
			}
		}
	}
	if !hasScript || len(args) == 0 {
		return 0, errUnsupported
	}
	script, err := f.parse(args[0])
	if err != nil {
		return 0, err
	}
	script.Name = p.argv[0]
	if len(args) > 1 {
		script.Name, options = args[1], slices.Concat(options, []string{"--"}, args[2:])
	}
	return f.interpret(script, options, p)
}

// parse returns a script in the only form in which the interpreter may be given one.
func (f *follower) parse(text string) (*syntax.File, error) {
	if len(text) > maxScript {
		return nil, errUnsupported
	}
	f.scriptBytes = max(f.scriptBytes, len(text))
	if err := f.spend(16 * len(text)); err != nil {
		return nil, err
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	return script, f.rewrite(script)
}

func (f *follower) interpret(script *syntax.File, params []string, p process) (uint8, error) {
	if f.shells >= maxNesting {
		return 0, errUnsupported
	}
	f.shells++
	jobs := f.jobs
	f.jobs = nil
	defer func() { f.shells, f.jobs = f.shells-1, jobs }()

	runner, err := interp.New(inRoot,
		interp.Env(f.environment(p.env)),
		interp.Params(params...),
		interp.StdIO(p.stdin, p.stdout, p.stderr),
		interp.CallHandler(f.call),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return f.exec }),
		interp.OpenHandler(f.open),
		interp.StatHandler(f.stat),
		interp.AccessHandler(f.access),
		interp.ReadDirHandler2(func(context.Context, string) ([]fs.DirEntry, error) { return nil, f.giveUp() }),
	)
	if err != nil {
		return 0, err
	}
	err = runner.Run(meteredContext{f.ctx, f}, script)
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		return uint8(status), nil
	}
	return 0, err
}

// inRoot replaces interp.Dir, which looks for the directory on the host.
func inRoot(runner *interp.Runner) error {
	runner.Dir = "/"
	return nil
}

// call sees every simple command after expansion, and returns the one to run in its place.
func (f *follower) call(ctx context.Context, args []string) ([]string, error) {
	if name, ok := strings.CutPrefix(args[0], hookMark); ok {
		return f.hook(name, args[1:], interp.HandlerCtx(ctx).LastExitStatus)
	}
	if err := f.chargeArgs(args); err != nil {
		return nil, err
	}
	name, rest := args[0], args[1:]
	followed := true
	switch name {
	case ":", "true", "false", "echo", "exit", "return", "break", "continue", "shift", "exec", "getopts", "umask", "hash":
	case "test", "[":
		followed = !slices.Contains(rest, "-v") // It would evaluate a subscript unchecked.
	case "unset":
		followed = !strings.Contains(strings.Join(rest, ""), "[")
	case "set":
		_, err := interp.New(inRoot, interp.Env(expand.ListEnviron()), interp.Params(rest...))
		followed = err == nil
	case "read":
		followed = interp.HandlerCtx(ctx).Stdin != nil &&
			!slices.ContainsFunc(rest, func(arg string) bool { return strings.HasPrefix(arg, "-") && arg != "-r" })
	case "printf":
		followed = f.canPrint(rest)
	case "wait":
		return f.wait(rest)
	case "trap":
		return f.trap(rest)
	case "command", "builtin":
		if len(rest) == 0 || strings.HasPrefix(rest[0], "-") || rest[0] == "command" || rest[0] == "builtin" {
			return nil, f.giveUp()
		}
		inner, err := f.call(ctx, rest)
		return append([]string{name}, inner...), err
	default:
		// The other built-ins look at the host, or run text that has not been rewritten.
		followed = !interp.IsBuiltin(name)
	}
	if !followed {
		return nil, f.giveUp()
	}
	return args, nil
}

// chargeArgs charges for a command's arguments, all of which must be known.
func (f *follower) chargeArgs(args []string) error {
	if f.hung {
		return errForever
	}
	size := 0
	for _, arg := range args {
		if strings.Contains(arg, unknownMark) {
			return f.giveUp()
		}
		size += len(arg) + elementCost
	}
	f.maxArgsSize = max(f.maxArgsSize, size)
	return f.spend(size)
}

// canPrint charges beforehand for all that printf could make, as it cannot be interrupted.
func (f *follower) canPrint(args []string) bool {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") && !strings.HasPrefix(args[0], "---") {
		return false
	}
	size := len(args[0])
	for _, verb := range strings.Split(args[0], "%")[1:] {
		width := 0
		for _, digit := range strings.TrimLeft(verb, "-+ #") {
			if digit < '0' || digit > '9' || width > maxFuel {
				break
			}
			width = 10*width + int(digit-'0')
		}
		size += width
	}
	if f.spend(size*len(args)) != nil {
		return false
	}
	_, _, err := expand.Format(&expand.Config{}, args[0], append([]string{}, args[1:]...))
	return err == nil
}

// trap drops the traps of signals, since none is ever sent.
func (f *follower) trap(args []string) ([]string, error) {
	if len(args) < 2 {
		return nil, f.giveUp()
	}
	kept := []string{"trap", args[0]}
	for _, event := range args[1:] {
		if name := trapEvent(event); name != "" {
			kept = append(kept, name)
		}
	}
	if len(kept) == 2 {
		return []string{":"}, nil
	}
	if action := args[0]; action != "" && action != "-" && (!strings.HasPrefix(action, trapPrefix) || !syntax.ValidName(action)) {
		return nil, f.giveUp()
	}
	return kept, nil
}

// trapEvent returns the interpreter's name for an event that can happen, or nothing.
func trapEvent(event string) string {
	switch strings.ToUpper(event) {
	case "EXIT", "0":
		return "EXIT"
	case "ERR":
		return "ERR"
	}
	return ""
}

func (f *follower) exec(ctx context.Context, args []string) error {
	handler := interp.HandlerCtx(ctx)
	code := f.run(process{argv: args, env: exported(handler.Env), stdin: handler.Stdin, stdout: handler.Stdout, stderr: handler.Stderr})
	if f.hung {
		return errForever
	}
	if code != 0 {
		return interp.ExitStatus(code)
	}
	return nil
}
