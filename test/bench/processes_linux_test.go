package main

import (
	"bufio"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestProcessesAreFoundMeasuredAndEnded(t *testing.T) {
	family := processes{marker: "BENCH_CLUSTER=" + t.TempDir()}
	_, err := family.usage()
	checkError(t, err, "no process has")

	// The child drops its environment, so it can be found only through its parent.
	cmd := exec.Command("sh", "-c", `env -i /bin/sh -c 'echo started; read line'; read line`)
	cmd.Env = append(os.Environ(), family.marker)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Wait() // killed, if the test got that far
	})
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal(err)
	}

	if found, err := family.list(); err != nil || len(found) != 2 {
		t.Fatalf("found %d processes (%v), want the shell and its child", len(found), err)
	}
	if used, err := family.usage(); err != nil || used.pssMiB <= 0 || used.pssMiB > 50 {
		t.Errorf("usage = %+v (%v), want the memory of two shells", used, err)
	}
	checkError(t, family.ensureGone(t.Context(), time.Millisecond), "outlived")
	checkError(t, family.ensureGone(t.Context(), time.Minute), "")
}
