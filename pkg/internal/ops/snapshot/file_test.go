package snapshot

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

func check(t *testing.T, content string) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "snapshot")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := Check(t.Context(), path, time.Now())
	if err == nil {
		t.Cleanup(func() { _ = file.Close() })
	}
	return file, err
}

func objectsOf(t *testing.T, content string) (*File, []*unstructured.Unstructured) {
	t.Helper()
	file, err := check(t, content)
	if err != nil {
		t.Fatal(err)
	}
	objects := make([]*unstructured.Unstructured, file.Len())
	for index := range objects {
		data, err := file.json(index)
		if err == nil {
			objects[index], err = decode(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return file, objects
}

func compressed(text string) string {
	var data bytes.Buffer
	out := gzip.NewWriter(&data)
	_, _ = out.Write([]byte(text))
	_ = out.Close()
	return data.String()
}

func pod(name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Pod\nmetadata:\n  creationTimestamp: \"2026-01-01T00:00:00Z\"\n  name: %s\n  uid: id-%[1]s\nspec:\n  nodeName: a\nstatus:\n  phase: Running\n", name)
}

func marked(text string) string { return header + "\n" + text + trailer + "\n" }

func TestFormsOfAFileGiveTheSameObjects(t *testing.T) {
	plain := pod("a") + pod("b")
	_, want := objectsOf(t, plain)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(marked(plain))
	list, _ := (&unstructured.UnstructuredList{Object: fields{"kind": "List", "apiVersion": "v1"}, Items: []unstructured.Unstructured{*want[0], *want[1]}}).MarshalJSON()
	for name, content := range map[string]string{
		"ours":             marked(plain),
		"no last newline":  strings.TrimSpace(marked(plain)),
		"CRLF":             strings.ReplaceAll(marked(plain), "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + marked(plain),
		"UTF-16":           wide,
		"gzip":             compressed(plain),
		"two in a row":     marked(pod("a")) + marked(pod("b")),
		"empty documents":  "---\n# nothing\n" + plain + "---\n",
		"a list in JSON":   strings.TrimSpace(string(list)),
		"repeated":         strings.Replace(pod("a"), "Running", "Failed", 1) + plain,
		"a recording":      plain + "---\napiVersion: action.kwok.x-k8s.io/v1alpha1\nkind: ResourcePatch\nmethod: delete\n" + pod("c"),
		"a cluster's own":  plain + "---\n{apiVersion: v1, kind: Service, metadata: {namespace: default, name: kubernetes}}\n",
		"text after a ---": pod("a") + strings.Replace(pod("b"), "---", "--- # b", 1),
	} {
		t.Run(name, func(t *testing.T) {
			if _, got := objectsOf(t, content); !cmp.Equal(want, got) {
				t.Error(cmp.Diff(want, got))
			}
		})
	}
}

func TestEveryTruncationIsDetected(t *testing.T) {
	plain := pod("a") + pod("b")
	for name, whole := range map[string]string{"ours": strings.TrimSpace(marked(plain)), "gzip with no end mark": compressed(plain)} {
		for length := range len(whole) {
			if _, err := check(t, whole[:length]); err == nil {
				t.Errorf("%s passes when cut to %d of %d bytes", name, length, len(whole))
			}
		}
	}
}

func TestInvalidFiles(t *testing.T) {
	upTo := func(text, cut string) string { return text[:strings.LastIndex(text, cut)] }
	plain := pod("a") + pod("b")
	for name, test := range map[string]struct{ content, want string }{
		"cut between documents":  {header + "\n" + plain, "cut short: its last line should be"},
		"cut, then another":      {header + "\n" + pod("a") + marked(pod("b")), "line 13 starts another snapshot"},
		"cut gzip":               {compressed(plain)[:60], "cut short: its gzip stream"},
		"kwok's, cut in a line":  {upTo(plain, "ning"), "cut short: it ends in the middle of line 22"},
		"kwok's, cut before uid": {upTo(plain, "  uid"), `cut short: its last object, Pod "b"`},
		"kwok's, with no status": {upTo(plain, "status"), `cut short: its last object, Pod "b"`},
		"no name":                {upTo(plain, "  name"), "line 12 lacks an apiVersion, a kind or a metadata.name"},
		"not YAML":               {plain + "---\na: [\n", "starts on line 23: not valid YAML"},
		"a lost separator":       {pod("a") + pod("b")[4:], "put --- between documents"},
		"a database":             {"\x00\x00\xed\xda\x0c\xed", "piped or compressed etcd snapshot"},
		"empty":                  {"", "holds no object"},
		"too large":              {strings.Repeat("# a comment\n", yamldoc.MaxSize/10), "limit of 16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := check(t, test.content); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
	if _, err := Check(t.Context(), filepath.Join(t.TempDir(), "absent"), time.Now()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestOnlyAFileWithNoEndMarkIsWarnedOf(t *testing.T) {
	ours, _ := objectsOf(t, marked(pod("a")))
	other, _ := objectsOf(t, pod("a"))
	if len(ours.warnings) != 0 || len(other.warnings) != 1 {
		t.Errorf("warnings: %q for ours, %q for another's", ours.warnings, other.warnings)
	}
}

func TestRelativeTimes(t *testing.T) {
	const placeholder = "$(time-offset-nanosecond -3600000000000)"
	start := time.Date(2026, 1, 1, 12, 0, 0, 5e8, time.FixedZone("", 3600))
	if got := string(newRelativeTimes(start).fill([]byte("at " + placeholder))); got != "at 2026-01-01T10:00:00.000000Z" {
		t.Errorf("got %q", got)
	}
	content := "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  at: " + placeholder + "\n"
	_, kwoks := objectsOf(t, content)
	if _, err := time.Parse(time.RFC3339, text(kwoks[0], "data", "at")); err != nil {
		t.Error(err)
	}
	if _, ours := objectsOf(t, marked(content)); text(ours[0], "data", "at") != placeholder {
		t.Errorf("in our own file the text became %q", text(ours[0], "data", "at"))
	}
}

func TestTextSurvivesTheFile(t *testing.T) {
	parts := []string{
		"\n", "\n", "\r", "\t", " ", "---", "...", trailer, header, "yes", "null", "~", "0x1f", "1e3", "010", "1:20", "2026-01-01", "<<", "=",
		"#", ": ", "- ", "*a", "&a", "{", `"`, "'", `\`, "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "é", "😀", strings.Repeat("word ", 30),
	}
	random := rand.New(rand.NewPCG(1, 2))
	some := func() (text string) {
		for range random.IntN(4) + 1 {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	var (
		out  bytes.Buffer
		want []*unstructured.Unstructured
	)
	encoder := NewEncoder(&out, "notes.yaml", Objects)
	for index := range 3000 {
		want = append(want, &unstructured.Unstructured{Object: fields{
			"apiVersion": "example.test/v1", "kind": "Note", "metadata": fields{"name": fmt.Sprint("n", index)},
			"spec": fields{some(): []any{some(), int64(1<<62 + 1)}}, "text": some(),
		}})
		if err := encoder.Encode(want[index]); err != nil {
			t.Fatal(err)
		}
	}
	if err := encoder.Close(0); err != nil {
		t.Fatal(err)
	}
	_, got := objectsOf(t, out.String())
	if len(got) != len(want) {
		t.Fatalf("got %d objects", len(got))
	}
	for index := range want {
		if !cmp.Equal(want[index], got[index]) {
			t.Fatalf("got %#v, want %#v", got[index], want[index])
		}
	}
}

func TestWaves(t *testing.T) {
	holding := func(name, reference string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, uid: %[1]s}, data: {uid: %s}}\n", name, reference)
	}
	file, _ := objectsOf(t, holding("child", "parent")+holding("parent", "root")+holding("root", "absent")+holding("hen", "egg")+holding("egg", "hen"))
	if got, want := file.waves(func(entry) bool { return true }), [][]int{{2, 4}, {1, 3}, {0}}; !cmp.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReplaceUIDs(t *testing.T) {
	for given, want := range map[string]string{
		`{"claimRef":{"name":"old","uid":"old"}}`:           `{"claimRef":{"name":"old","uid":"OLD"}}`,
		`{"controller-uid":"old","ownerUID":"old"}`:         `{"controller-uid":"OLD","ownerUID":"OLD"}`,
		`{"record":"{\"uid\":\"old\",\"host\":\"old\"}"}`:   `{"record":"{\"uid\":\"OLD\",\"host\":\"old\"}"}`,
		`{"uid":1000,"a":{"uid":""},"b":"uid","c":"pvc-x"}`: `{"uid":1000,"a":{"uid":""},"b":"uid","c":"pvc-x"}`,
	} {
		if got := string(ReplaceUIDs([]byte(given), bytes.ToUpper)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLatestIsWhatHasHappened(t *testing.T) {
	const object = "apiVersion: example.test/v1\nkind: Thing\nmetadata: {name: a, creationTimestamp: \"2030-01-01T00:00:00Z\"}\n"
	for rest, want := range map[string]int{
		"": 2030,
		`status: {conditions: [{lastTransitionTime: "2032-01-01T00:00:00Z"}, {lastTransitionTime: "2031-01-01T00:00:00Z"}]}`: 2032,
		`status: {notAfter: "2040-01-01T00:00:00Z", startedAt: soon}`:                                                        2030,
		`spec: {startedAt: "2040-01-01T00:00:00Z"}`:                                                                          2030,
		`status: {startedAt: "$(time-offset-nanosecond 900000000000000000)"}`:                                                1,
	} {
		if file, _ := objectsOf(t, object+rest+"\n"); file.Latest().Year() != want {
			t.Errorf("with %s: got %s, want the year %d", rest, file.Latest(), want)
		}
	}
}
