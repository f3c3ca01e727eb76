package command

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// programName strips a system directory such as /bin. A program in any other directory is unknown.
func programName(name string) string {
	switch dir, base := path.Split(name); dir {
	case "/bin/", "/usr/bin/", "/usr/local/bin/", "/busybox/":
		return base
	}
	return name
}

// run follows a program and returns its exit code, unless the run is over or hung.
func (f *follower) run(p process) uint8 {
	code, err := f.program(p)
	if err != nil && !errors.Is(err, errForever) {
		_ = f.giveUp() // Callers learn of it from the context.
	}
	return code
}

func (f *follower) program(p process) (uint8, error) {
	if err := f.chargeArgs(p.argv); err != nil {
		return 0, err
	}
	for _, pair := range p.env {
		if err := f.spend(len(pair) + elementCost); err != nil {
			return 0, err
		}
	}
	switch name, args := programName(p.argv[0]), p.argv[1:]; name {
	case "sh", "bash", "ash", "dash":
		return f.shell(p)
	case "true":
		return 0, nil
	case "false":
		return 1, nil
	case "echo", "printf", "test", "[", "exit":
		call := &syntax.CallExpr{Args: []*syntax.Word{quoted(name)}}
		for _, arg := range args {
			call.Args = append(call.Args, quoted(arg))
		}
		return f.interpret(&syntax.File{Stmts: []*syntax.Stmt{{Cmd: call}}}, nil, p)
	case "sleep":
		return f.sleep(args, p.stderr)
	case "tail":
		if len(args) == 2 && slices.Contains(args, os.DevNull) && (slices.Contains(args, "-f") || slices.Contains(args, "-F")) {
			return 0, f.hang()
		}
	case "env":
		return f.env(p)
	case "seq":
		return 0, f.seq(args, p.stdout)
	case "expr":
		return expr(args, p.stdout)
	case "cat":
		return 0, f.cat(p)
	case "touch", "rm":
		return 0, f.touch(args, name == "rm")
	case "hostname":
		if host := expand.ListEnviron(p.env...).Get("HOSTNAME").Str; len(args) == 0 && host != "" && !strings.Contains(host, unknownMark) {
			_, err := fmt.Fprintln(p.stdout, host)
			return 0, err
		}
	}
	return 0, errUnsupported
}

func (f *follower) sleep(args []string, stderr io.Writer) (uint8, error) {
	if len(args) == 0 {
		_, err := fmt.Fprintln(stderr, "sleep: missing operand")
		return 1, err
	}
	units := map[byte]float64{'s': 1, 'm': 60, 'h': 60 * 60, 'd': 24 * 60 * 60}
	total := 0.0
	for _, arg := range args {
		number, unit := arg, 1.0
		if last := len(arg) - 1; last > 0 && units[arg[last]] > 0 {
			number, unit = arg[:last], units[arg[last]]
		}
		seconds, err := strconv.ParseFloat(number, 64)
		if err != nil || seconds < 0 || math.IsNaN(seconds) {
			_, err := fmt.Fprintf(stderr, "sleep: invalid time interval '%s'\n", arg)
			return 1, err
		}
		total += seconds * unit
	}
	if total > (maxRunTime - f.now).Seconds() {
		return 0, f.hang()
	}
	whole, fraction := math.Modf(total)
	f.now += time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*float64(time.Second)))
	return 0, nil
}

func (f *follower) env(p process) (uint8, error) {
	args, whole := p.argv[1:], len(f.hidden) == 0
	if len(args) > 0 && args[0] == "-i" {
		args, p.env, whole = args[1:], nil, true
	}
	for len(args) > 0 && strings.Contains(args[0], "=") && !strings.HasPrefix(args[0], "-") {
		args, p.env = args[1:], append(slices.Clip(p.env), args[0])
	}
	if len(args) > 0 {
		p.argv = args
		return f.program(p)
	}
	for _, pair := range exported(expand.ListEnviron(p.env...)) {
		whole = whole && !strings.Contains(pair, unknownMark)
		if _, err := fmt.Fprintln(p.stdout, pair); err != nil {
			return 0, err
		}
	}
	if !whole {
		return 0, errUnsupported
	}
	return 0, nil
}

func (f *follower) seq(args []string, stdout io.Writer) error {
	var numbers []int64
	for _, arg := range args {
		number, err := strconv.ParseInt(arg, 10, 32)
		if err != nil {
			return err
		}
		numbers = append(numbers, number)
	}
	if len(numbers) == 1 {
		numbers = slices.Insert(numbers, 0, 1)
	}
	if len(numbers) == 2 {
		numbers = slices.Insert(numbers, 1, 1)
	}
	if len(numbers) != 3 || numbers[1] == 0 {
		return errUnsupported
	}
	for n, step, last := numbers[0], numbers[1], numbers[2]; step > 0 && n <= last || step < 0 && n >= last; n += step {
		if _, err := fmt.Fprintln(stdout, n); err != nil {
			return err
		}
		if err := f.spend(2 * stepCost); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) cat(p process) error {
	if len(p.argv) == 1 {
		if p.stdin == nil {
			return errUnsupported
		}
		size, err := io.Copy(p.stdout, p.stdin)
		return errors.Join(err, f.spend(int(size)))
	}
	for _, name := range p.argv[1:] {
		data, err := f.read(name)
		if err != nil {
			return err
		}
		if _, err := p.stdout.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// touch makes files, or removes them.
func (f *follower) touch(names []string, remove bool) error {
	force := remove && len(names) > 0 && slices.Contains([]string{"-f", "-rf", "-fr"}, names[0])
	if force {
		names = names[1:]
	}
	if len(names) == 0 {
		return errUnsupported
	}
	for _, name := range names {
		known, err := f.file(name, force || !remove)
		if err != nil {
			return err
		}
		if strings.HasPrefix(name, "-") || remove && !force && known.removed {
			return errUnsupported
		}
		if known.removed = remove; remove {
			known.data, known.partial = nil, false
		}
	}
	return nil
}
