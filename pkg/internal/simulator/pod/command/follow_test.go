package command

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const lost = "cannot be followed"

// summary gives an outcome in one line, with the start of its log.
func summary(outcome Outcome, ok bool) string {
	if !ok {
		return lost
	}
	text := fmt.Sprintf("%d after %s", outcome.ExitCode, outcome.RunTime)
	if outcome.Forever {
		text = "forever"
	}
	for _, line := range outcome.Log[:min(len(outcome.Log), 3)] {
		text += fmt.Sprintf(" | %s %s", line.After, line.Text)
	}
	return text
}

var scripts = []struct{ name, script, want string }{
	{"exit code from the environment", `sleep 5; exit $INDEX`, "3 after 5s"},
	{"log with times", `echo a; sleep 1.5; echo b >&2; sleep 1m 1h; printf %03d 7`, "0 after 1h1m1.5s | 0s a | 1.5s b | 1h1m1.5s 007"},
	{"bad interval", `sleep soon`, "1 after 0s | 0s sleep: invalid time interval 'soon'"},
	{"errexit", `set -eu; echo $INDEX; false; echo no`, "1 after 0s | 0s 3"},
	{"trace", `set -x; for i in $INDEX; do :; done`, "0 after 0s | 0s + for i in $INDEX | 0s + :"},
	{"exec", `exec /bin/false; echo no`, "1 after 0s"},
	{"nested shells", `A=1; B=2 bash -ec 'sleep 2; echo $A$B$0$1; exit 4' x y`, "4 after 2s | 2s 2xy"},
	{"arguments", `f() { for a in "$@"; do echo "$a"; done; }; f; f "a b" c`, "0 after 0s | 0s a b | 0s c"},
	{"arithmetic", `for ((i=0; i<4; i++)); do n=$((n + i*$INDEX)); done; ((n+=1)); exit $n`, "19 after 0s"},
	{"arrays", `a=(w x y z); echo ${a[$INDEX]} ${#a[@]} ${a[1]/x/q} ${INDEX:0:1}`, "0 after 0s | 0s z 4 q 3"},
	{"braces and seq", `for i in {1..3} $(seq 2 2 6); do sleep $i; done; echo {a,b}c {}`, "0 after 18s | 18s ac bc {}"},
	{"case", `case $INDEX in 1|2) exit 1;; $INDEX) exit 2;; esac`, "2 after 0s"},
	{"status of a substitution", `x=$(exit 5)$INDEX; exit $?`, "5 after 0s"},
	{"devices", `echo a >/dev/null; echo b >/dev/stderr; echo c >/dev/stdout`, "0 after 0s | 0s b | 0s c"},
	{"own files", `echo a >f; echo b >>/f; cat f; test -s f && rm f; [ -e f ]`, "1 after 0s | 0s a | 0s b"},
	{"here-document", "cat <<E\n{$INDEX}\nE\nread x <<<y; echo $x", "0 after 0s | 0s {3} | 0s y"},
	{"pipeline", `seq 3 | cat | while read n; do sleep $n; done; false | true`, "0 after 6s"},
	{"pipefail", `set -eo pipefail; (exit 7) | true; echo no`, "7 after 0s"},
	{"traps", `trap 'exit 0' TERM; trap 'echo bye $?' EXIT INT; sleep 1; exit 2`, "2 after 1s | 1s bye 2"},
	{"process ids", `echo $$ $PPID $((PPID)) $UID ~ $PWD; sleep 2; echo $SECONDS`, "0 after 2s | 0s 1 0 0 0 /root / | 2s 2"},
	{"chance", `[ $RANDOM != $RANDOM ] && (( RANDOM < 32768 ))`, "0 after 0s"},

	{"wait", `sleep 5 & sleep 3 & sleep 1; wait`, "0 after 5s"},
	{"wait for one", `set -e; (sleep 2; false; exit 6) & p=$!; sleep 9 & wait $p`, "1 after 2s"},
	{"jobs end with the shell", `(sleep 1; echo b; sleep 5; echo no) & echo a; sleep 2`, "0 after 2s | 0s a | 1s b"},
	{"endless job", `while :; do echo t; sleep 2; done & sleep 3; exit 1`, "1 after 3s | 0s t | 2s t"},
	{"waiting forever", `trap : TERM; sleep infinity & echo a; wait; echo no`, "forever | 0s a"},
	{"tail", `echo up; (tail -f /dev/null); echo no`, "forever | 0s up"},
	{"endless loop", `i=0; while true; do echo $i; i=$((i+1)); sleep 1; done`, "forever | 0s 0 | 1s 1 | 2s 2"},
	{"endless loop of jobs", `while [ 1 ]; do sleep 1 & wait $!; done`, "forever"},
	{"long loop that ends", `while true; do sleep 1; [ $((++i)) = 500 ] && exit 9; done`, "9 after 8m20s"},
	{"long loop that fails", `set -e; while true; do sleep 1; [ $((++i)) != 500 ]; done`, "1 after 8m20s"},

	{"unknown program", `sleep 1; nginx`, lost},
	{"unknown program, hidden", `(curl x) 2>/dev/null || true`, lost},
	{"unknown program in a job", `x=$(date) & true`, lost},
	{"unknown program not reached", `true || nginx`, "0 after 0s"},
	{"bad syntax", `if`, lost},
	{"slow pipeline", `sleep 1 | cat`, lost},
	{"file shared with a job", `(sleep 5; touch f) & test -e f`, lost},

	{"host's file", `cat /etc/passwd`, lost},
	{"host's file as input", `read x </etc/passwd; echo $(</etc/passwd)`, lost},
	{"stat", `test -d /etc`, lost},
	{"access", `[[ -r /etc/passwd ]]`, lost},
	{"glob", `echo /*`, lost},
	{"user", `echo ~root`, lost},
	{"cd", `cd /etc`, lost},
	{"pwd", `builtin pwd -P`, lost},
	{"source", `. /etc/profile`, lost},
	{"type", `command type ls`, lost},
	{"command -v", `command -v ls`, lost},
	{"eval", `eval 'echo $$'`, lost},
	{"computed trap", `a='echo $$'; trap "$a" EXIT`, lost},
	{"process substitution", `cat <(echo a)`, lost},
	{"indirection", `a=PPID; echo ${!a}`, lost},
	{"indirection in arithmetic", `a=PPID; echo $((a++))`, lost},
	{"indirection in a slice", `a=PPID+0; echo ${a:a}`, lost},
	{"name reference", `declare -n a=PPID; echo $a`, lost},
	{"host's variable", `echo "[$PATH]"`, "0 after 0s | 0s []"},

	{"busy loop", `while :; do :; done`, lost},
	{"busy loop without commands", `for ((i=1; i; i++)); do x=1; done`, lost},
	{"recursion", `f() { f; }; f`, lost},
	{"recursive shells", `export S='sh -c "$S"'; sh -c "$S"`, lost},
	{"fork bomb", `f() { f | f & }; f`, lost},
	{"many braces", `: {1..999}{1..999}{1..999}`, lost},
	{"doubling", `x=a; for i in {1..40}; do x=$x$x; done`, lost},
	{"doubling arguments", `set a; for i in {1..40}; do set -- "$@" "$@"; done`, lost},
	{"squaring", `x=aaaa; x=${x//a/$x}`, lost},
	{"wide printf", `printf %9999999s a a a >/dev/null`, lost},
	{"long seq", `seq 2000000000 >/dev/null`, lost},
	{"long log", `seq 30000`, lost},
}

func TestScripts(t *testing.T) {
	for _, test := range scripts {
		t.Run(test.name, func(t *testing.T) {
			if got := summary(followPlain([]string{"sh", "-c", test.script}, []string{"INDEX=3"})); got != test.want {
				t.Errorf("%s\n got %s\nwant %s", test.script, got, test.want)
			}
		})
	}
}

func TestPrograms(t *testing.T) {
	for command, want := range map[string]string{
		"":                                 lost,
		"/bin/false":                       "1 after 0s",
		"/usr/bin/true":                    "0 after 0s",
		"/app/test":                        lost,
		"sleep 0.1":                        "0 after 100ms",
		"sleep 1d":                         "0 after 24h0m0s",
		"sleep 1e30":                       "forever",
		"/bin/echo $A *":                   "0 after 0s | 0s $A *",
		"/usr/bin/test 1 = 2":              "1 after 0s",
		"env B=2":                          "0 after 0s | 0s A=1 | 0s B=2",
		"/usr/bin/env -i B=2 sh -c env":    "0 after 0s | 0s B=2 | 0s PWD=/",
		"bash -euo pipefail -c false|true": "1 after 0s",
		"/bin/sh -c -- false":              "1 after 0s",
		"sh":                               lost,
		"sh script.sh":                     lost,
		"cat":                              lost,
	} {
		t.Run(command, func(t *testing.T) {
			if got := summary(followPlain(strings.Fields(command), []string{"A=1"})); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestWritesStayInMemory(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	if got := summary(followPlain([]string{"sh", "-c", `echo a >"$0"; cat "$0"`, name}, nil)); got != "0 after 0s | 0s a" {
		t.Errorf("got %s", got)
	}
	if _, err := os.Stat(name); !os.IsNotExist(err) {
		t.Errorf("the file is on the host: %v", err)
	}
}

func FuzzFollow(f *testing.F) {
	for _, test := range scripts {
		f.Add(test.script)
	}
	f.Add(`echo $RANDOM $((SRANDOM)) & (echo $RANDOM) | cat`)
	f.Fuzz(func(t *testing.T, script string) {
		argv := []string{"sh", "-c", script}
		first, ok := followPlain(argv, []string{"INDEX=3"})
		if second, again := followPlain(argv, []string{"INDEX=3"}); ok != again || !reflect.DeepEqual(first, second) {
			t.Fatalf("first %s, then %s", summary(first, ok), summary(second, again))
		}
		for i, line := range first.Log {
			if i > 0 && line.After < first.Log[i-1].After || !first.Forever && line.After > first.RunTime {
				t.Fatalf("line %d is out of time: %+v", i, first)
			}
		}
	})
}

func BenchmarkFollow(b *testing.B) {
	for name, script := range map[string]string{"job": `sleep 5; exit $INDEX`, "endless": `while true; do echo a; sleep 1; done`} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				followPlain([]string{"sh", "-c", script}, []string{"INDEX=3"})
			}
		})
	}
}

func followPlain(argv, env []string) (Outcome, bool) { return follow(argv, env, nil) }
