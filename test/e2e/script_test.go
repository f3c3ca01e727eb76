//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/*.txtar, but for running_*.txtar. In a script, $CLUSTER is the directory of
// the default cluster, $DEFINITIONS that of our CRDs and $STORED that of earlier releases' files.
// Scripts have these commands besides testscript's own:
//
//	[!] kwokctl ARG...                run kwokctl; with !, it must exit with status 1
//	[!] kubectl ARG...                the same for `kwokctl kubectl`
//	exits CODE ARG...                 run kwokctl, which must fail with that status
//	[!] eventually PATTERN COMMAND... repeat until it succeeds and its stdout matches, or with ! does not
//	capture VAR [PATTERN]             keep the last stdout, or the pattern's first group in it
//	apart FROM TO MIN MAX             check that the time TO is at least MIN and at most MAX after FROM
//	lifetimes                         print the last stdout's lines in order, with the time between their last two words in place of those
//	mode OCTAL GLOB                   check the permissions of files
//	processes                         print the command lines of the script's daemons and their children
//	signal NAME COMPONENT             signal the process in which a component runs
//	killhostdaemon                    kill the process that stays on the host for a container
//	killsupervisor                    kill the process that holds the running pods
//	network VAR                       make a podman network
//	spawn JOB ARG...                  start kwokctl, with all its output in the file JOB.out
//	[!] kwok ARG...                   run kwok, as kwokctl above
//	simulate JOB ARG...               start kwok, as spawn does
//	[!] finish JOB [SIGNAL]           signal a job, and wait for its end
//	freeport VAR...                   choose loopback ports that nothing will take
//	holdport PORT [silent]            listen on a loopback port until the script ends; close each connection, or never answer
//	proxy VAR                         serve HTTP CONNECT on a new Unix socket: to loopback, and with status 418 for all else
//	untouched PORT                    check that nothing has connected to a held port
//	[!] https CA PAIR URL             GET with PAIR.crt and PAIR.key, or - for none; print status and body
//	mirror                            serve ./mirror at $MIRROR in place of the release sites, and list what is asked in ./requests
//	publish DIR FILE...               put files with their digests into a directory of the mirror
//	stub ANSWER FILE...               write programs that answer --version, and else fail
//	registry                          serve a registry at $REGISTRY
//	image NAME FILE=PATH... [CONFIG]  push an image of those files, where kwokctl is the binary; CONFIG is its configuration as JSON
//	keypair FILE                      write a new private key
//	digest VAR FILE                   keep a file's SHA-256 digest
//	skipyears                         restart the default cluster with its virtual clock two years further on
//	replace FILE PATTERN TEXT         edit a file, in which the pattern must match
//
// The condition [releases] says that $RELEASES/VERSION/bin holds real releases, and [prometheus] and [helm] that
// $PROMETHEUS and $HELM are those programs.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(t))
}

func scriptParams(t *testing.T) testscript.Params {
	ports := newPortSource()
	definitions, stored := testutil.Must(filepath.Abs("../../kustomize/crd/bases"))(t), testutil.Must(filepath.Abs("testdata/stored"))(t)
	return testscript.Params{
		Files:              slices.DeleteFunc(allScripts(t), runsPods),
		RequireUniqueNames: true,
		Condition:          condition,
		Setup: func(env *testscript.Env) error {
			s := &script{sandbox: sandbox(env.WorkDir), ports: ports, jobs: map[string]*job{}, held: map[string]*heldPort{}}
			env.Values[scriptKey{}] = s
			env.Vars = append(env.Vars, s.env()...)
			env.Setenv("CLUSTER", filepath.Join(s.workDir(), "clusters", "kwok"))
			env.Setenv("DEFINITIONS", definitions)
			env.Setenv("STORED", stored)
			env.Setenv("RELEASES", os.Getenv(releasesVariable))
			env.Setenv("HELM", os.Getenv(helmVariable))
			env.Setenv("PROMETHEUS", os.Getenv(prometheusVariable))
			env.Defer(func() {
				if err := s.close(); err != nil {
					t.Errorf("%s: %v", filepath.Base(env.WorkDir), err)
				}
			})
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"kwokctl":        negatable(0, program("kwokctl")),
			"kubectl":        negatable(1, program("kubectl")),
			"exits":          plain(2, (*script).exits),
			"eventually":     negatable(2, (*script).eventually),
			"capture":        plain(1, (*script).capture),
			"apart":          plain(4, (*script).apart),
			"lifetimes":      plain(0, (*script).lifetimes),
			"mode":           plain(2, (*script).mode),
			"processes":      plain(0, (*script).printProcesses),
			"signal":         plain(2, (*script).signal),
			"killhostdaemon": plain(0, (*script).killHostDaemon),
			"killsupervisor": plain(0, (*script).killSupervisor),
			"network":        plain(1, (*script).network),
			"spawn":          plain(2, (*script).spawn),
			"kwok":           negatable(0, program("kwok")),
			"simulate":       plain(2, (*script).simulate),
			"finish":         negatable(1, (*script).finish),
			"freeport":       plain(1, (*script).freePort),
			"holdport":       plain(1, (*script).holdPort),
			"proxy":          plain(1, (*script).proxy),
			"untouched":      plain(1, (*script).untouched),
			"https":          negatable(3, (*script).https),
			"mirror":         plain(0, (*script).mirror),
			"publish":        plain(2, (*script).publish),
			"stub":           plain(2, (*script).stub),
			"registry":       plain(0, (*script).registry),
			"image":          plain(2, (*script).image),
			"keypair":        plain(1, (*script).keyPair),
			"digest":         plain(2, (*script).digest),
			"skipyears":      plain(0, func(s *script, _ []string) { s.ts.Check(s.skipYears()) }),
			"replace":        plain(3, (*script).replace),
		},
	}
}

// script is the state of one script.
type script struct {
	sandbox
	ts    *testscript.TestScript
	ports *portSource
	jobs  map[string]*job
	held  map[string]*heldPort
}

type scriptKey struct{}

func negatable(minArgs int, run func(s *script, negated bool, args []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if len(args) < minArgs {
			ts.Fatalf("want at least %d arguments", minArgs)
		}
		s := ts.Value(scriptKey{}).(*script)
		s.ts = ts
		run(s, negated, args)
	}
}

func plain(minArgs int, run func(s *script, args []string)) func(*testscript.TestScript, bool, []string) {
	return negatable(minArgs, func(s *script, negated bool, args []string) {
		if negated {
			s.ts.Fatalf("this command takes no !")
		}
		run(s, args)
	})
}

// expect fails the script if a command failed, or a negated one succeeded.
func (s *script) expect(negated bool, err error) {
	if !negated {
		s.ts.Check(err)
	} else if err == nil {
		s.ts.Fatalf("unexpected success")
	}
}

func program(name string) func(*script, bool, []string) {
	return func(s *script, negated bool, args []string) {
		_, err := s.output(name, args)
		s.expect(negated, err)
		// A panic must not count as the expected failure.
		var exit *exec.ExitError
		if err != nil && (!errors.As(err, &exit) || exit.ExitCode() != 1) {
			s.ts.Fatalf("want exit status 1, got %v", err)
		}
	}
}

// output runs a program, kubectl, https or processes, and returns its stdout.
func (s *script) output(name string, args []string) (string, error) {
	switch name {
	case "https":
		return s.get(args[0], args[1], args[2])
	case "processes":
		return s.processes()
	case "kubectl":
		name, args = "kwokctl", append([]string{"kubectl"}, args...)
	}
	s.ts.Check(s.detectorFinding())
	err := s.ts.Exec(name, args...)
	return s.ts.ReadFile("stdout"), err
}

func (s *script) pattern(text string) *regexp.Regexp {
	pattern, err := regexp.Compile("(?m)" + text)
	s.ts.Check(err)
	return pattern
}

func (s *script) eventually(negated bool, args []string) {
	pattern := s.pattern(args[0])
	var (
		output string
		err    error
	)
	if !poll(func() bool {
		output, err = s.output(args[1], args[2:])
		return err == nil && pattern.MatchString(output) != negated
	}) {
		s.ts.Fatalf("gave up after %s; the last try gave the error %v and:\n%s", waitTimeout, err, output)
	}
}

func (s *script) capture(args []string) {
	text := `(?s)\A\s*(\S.*?)\s*\z`
	if len(args) > 1 {
		text = args[1]
	}
	match := s.pattern(text).FindStringSubmatch(s.ts.ReadFile("stdout"))
	if len(match) < 2 {
		s.ts.Fatalf("stdout has no match with a group for %#q", text)
	}
	s.ts.Setenv(args[0], match[1])
}

func (s *script) apart(args []string) {
	from, fromErr := time.Parse(time.RFC3339, args[0])
	to, toErr := time.Parse(time.RFC3339, args[1])
	least, leastErr := time.ParseDuration(args[2])
	most, mostErr := time.ParseDuration(args[3])
	s.ts.Check(errors.Join(fromErr, toErr, leastErr, mostErr))
	if gap := to.Sub(from); gap < least || gap > most {
		s.ts.Fatalf("%s is %s after %s", args[1], gap, args[0])
	}
}

func (s *script) lifetimes([]string) {
	var lines []string
	for line := range strings.Lines(s.ts.ReadFile("stdout")) {
		words := strings.Fields(line)
		times := words[len(words)-2:]
		from, fromErr := time.Parse(time.RFC3339, times[0])
		to, toErr := time.Parse(time.RFC3339, times[1])
		s.ts.Check(errors.Join(fromErr, toErr))
		lines = append(lines, fmt.Sprintln(strings.Join(words[:len(words)-2], " "), to.Sub(from)))
	}
	slices.Sort(lines)
	s.print(strings.Join(lines, ""))
}

func (s *script) mode(args []string) {
	paths, err := filepath.Glob(s.ts.MkAbs(args[1]))
	s.ts.Check(err)
	if len(paths) == 0 {
		s.ts.Fatalf("no file matches %s", args[1])
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		s.ts.Check(err)
		if mode := fmt.Sprintf("%04o", info.Mode().Perm()); mode != args[0] {
			s.ts.Fatalf("%s has mode %s", path, mode)
		}
	}
}

func (s *script) print(text string) {
	_, err := io.WriteString(s.ts.Stdout(), text)
	s.ts.Check(err)
}
