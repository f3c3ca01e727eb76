package process

import (
	"os"
	"strconv"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestReapEndsAnOrphan(t *testing.T) {
	dir := t.TempDir()
	file, err := createPIDFile(dir + "/pid")
	testutil.NoError(t, err)
	pid := run(t, dir, "graceful", file)
	_, err = file.WriteString(strconv.Itoa(pid))
	testutil.NoError(t, err)
	testutil.NoError(t, file.Close())

	testutil.NoError(t, Reap(dir+"/pid"))
	equal(t, "ended", hasEnded(pid), true)
	equal(t, "said cleanedUp", exists(dir+"/cleanedUp"), true)
	equal(t, "pid file left", exists(dir+"/pid"), false)
	testutil.NoError(t, Reap(dir+"/pid"))
}

func TestReapSparesUnrelatedProcesses(t *testing.T) {
	dir := t.TempDir()
	unrelated := run(t, dir, "graceful")
	for name, content := range map[string]string{"foreign": strconv.Itoa(unrelated), "garbled": "12x\x00", "empty": ""} {
		t.Run(name, func(t *testing.T) {
			testutil.NoError(t, os.WriteFile(dir+"/pid", []byte(content), 0o600))
			testutil.NoError(t, Reap(dir+"/pid"))
			equal(t, "pid file left", exists(dir+"/pid"), false)
			equal(t, "unrelated ended", hasEnded(unrelated), false)
		})
	}
}

func TestReadPID(t *testing.T) {
	for content, want := range map[string]bool{"42": true, "42\n": true, "0": false, "1": false, "-42": false, "": false, "4294967295": false} {
		path := t.TempDir() + "/pid"
		testutil.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		file, err := os.Open(path)
		testutil.NoError(t, err)
		_, ok := readPID(file)
		equal(t, "accepts "+strconv.Quote(content), ok, want)
		testutil.NoError(t, file.Close())
	}
}
