package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// browser is one tab of a headless Chromium, driven by the DevTools protocol over a pipe, so that no port is opened.
type browser struct {
	commands *os.File
	answers  *bufio.Reader
	lastID   int
	session  string
	// requests are the URLs that the page has asked for.
	requests []string
}

type params map[string]any

type message struct {
	ID     int
	Method string
	Params struct{ Request struct{ URL string } }
	Error  *struct{ Message string }
	Result struct {
		TargetID, SessionID, ErrorText string
		Data                           []byte
		Result                         struct{ Value json.RawMessage }
		ExceptionDetails               json.RawMessage
	}
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	const variable = "KWOKCTL_TEST_CHROMIUM"
	program := os.Getenv(variable)
	if program == "" {
		if os.Getenv("CI") != "" {
			t.Fatalf("%s is not set: see .ci/chromium", variable)
		}
		t.Skipf("%s is not set: see .ci/chromium", variable)
	}
	// Not t.TempDir, as Chromium's children may still write while it is removed.
	home, err := os.MkdirTemp("", "chromium")
	testutil.NoError(t, err)
	theirCommands, commands, err := os.Pipe()
	testutil.NoError(t, err)
	answers, theirAnswers, err := os.Pipe()
	testutil.NoError(t, err)
	testutil.NoError(t, answers.SetReadDeadline(time.Now().Add(5*time.Minute)))

	chromium := exec.Command(program, "--headless", "--disable-gpu", "--hide-scrollbars", "--no-first-run", "--remote-debugging-pipe", "--user-data-dir="+home,
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND")
	if os.Geteuid() == 0 {
		chromium.Args = append(chromium.Args, "--no-sandbox") // It does not start as root otherwise.
	}
	var log bytes.Buffer
	chromium.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	chromium.Stderr, chromium.ExtraFiles = &log, []*os.File{theirCommands, theirAnswers}
	chromium.SysProcAttr, chromium.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	testutil.NoError(t, chromium.Start())
	_, _ = theirCommands.Close(), theirAnswers.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL)
		_, _, _, _ = chromium.Wait(), commands.Close(), answers.Close(), os.RemoveAll(home)
		if t.Failed() {
			t.Logf("Chromium said:\n%s", &log)
		}
	})

	b := &browser{commands: commands, answers: bufio.NewReader(answers)}
	tab := b.call(t, "Target.createTarget", params{"url": "about:blank"}).Result.TargetID
	b.session = b.call(t, "Target.attachToTarget", params{"targetId": tab, "flatten": true}).Result.SessionID
	b.call(t, "Network.enable", params{})
	return b
}

func (b *browser) call(t *testing.T, method string, arguments params) message {
	t.Helper()
	b.lastID++
	command := params{"id": b.lastID, "method": method, "params": arguments}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	testutil.NoError(t, err)
	_, err = b.commands.Write(append(data, 0))
	testutil.NoError(t, err)
	for {
		data, err := b.answers.ReadBytes(0)
		testutil.NoError(t, err)
		var m message
		testutil.NoError(t, json.Unmarshal(data[:len(data)-1], &m))
		switch {
		case m.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, m.Params.Request.URL)
		case m.ID != b.lastID:
		case m.Error != nil || m.Result.ErrorText != "" || m.Result.ExceptionDetails != nil:
			t.Fatalf("%s: %s", method, data)
		default:
			return m
		}
	}
}

type htmlWriter interface{ WriteHTML(io.Writer) error }

// open shows a page as a local file, in the "light" or "dark" scheme.
func (b *browser) open(t *testing.T, r htmlWriter, scheme string, width int) {
	t.Helper()
	var html bytes.Buffer
	testutil.NoError(t, r.WriteHTML(&html))
	file := filepath.Join(t.TempDir(), "report.html")
	testutil.NoError(t, os.WriteFile(file, html.Bytes(), 0o600))
	b.call(t, "Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
	b.call(t, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false})
	b.requests = nil
	b.call(t, "Page.navigate", params{"url": "file://" + file})
	evaluate[bool](t, b, `new Promise(done => document.readyState == "complete" ? done(true) : addEventListener("load", () => done(true)))`)
}

func evaluate[T any](t *testing.T, b *browser, expression string) T {
	t.Helper()
	var value T
	answer := b.call(t, "Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true})
	testutil.NoError(t, json.Unmarshal(answer.Result.Result.Value, &value))
	return value
}

// screenshot saves the whole page among the test's artifacts, which `go test -artifacts` keeps.
func (b *browser) screenshot(t *testing.T) {
	t.Helper()
	png := b.call(t, "Page.captureScreenshot", params{"captureBeyondViewport": true}).Result.Data
	testutil.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), "page.png"), png, 0o600))
}
