package recording

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/watchtime"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

func configMap(name, uid, value string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q,"uid":%q,"resourceVersion":"2"},"data":{"key":%q}}`, name, uid, value)
}

func list(version string, items ...string) string {
	return fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"items":[%s]}`, version, strings.Join(items, ","))
}

func watchEvent(kind, object string) string {
	return fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", kind, object)
}

// serve answers the lists of ConfigMaps in turn, and each watch by its resource and version. It holds any other watch open.
func serve(t *testing.T, lists []string, watches map[string]string) *rest.Config {
	t.Helper()
	const verbs = `"namespaced":true,"verbs":["list","watch","create"]`
	answers := map[string]string{
		"/api": `{"kind":"APIVersions","versions":["v1"]}`, "/apis": `{"kind":"APIGroupList"}`, "/api/v1/secrets": list("1"),
		"/api/v1": `{"groupVersion":"v1","resources":[{"name":"secrets","kind":"Secret",` + verbs + `},{"name":"configmaps","kind":"ConfigMap",` + verbs + `}]}`,
	}
	var listed atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("got %s %s", r.Method, r.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		answer, known := answers[r.URL.Path]
		if r.URL.Query().Has("watch") {
			if answer, known = watches[filepath.Base(r.URL.Path)+"@"+r.URL.Query().Get("resourceVersion")]; !known {
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}
		} else if !known {
			answer = lists[listed.Add(1)-1]
		}
		if answer == "forbidden" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write([]byte(answer))
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

// record ends when the summary says so, and returns a line for each state in the file.
func record(t *testing.T, connection *rest.Config, options Options, ends func(Summary) bool) (lines []string, err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	options.Content, options.Filters, options.WithoutSecrets = snapshot.Recording, []string{"configmaps"}, true
	options.Progress = func(summary Summary) {
		if ends(summary) {
			cancel()
		}
	}
	path := filepath.Join(t.TempDir(), "recording.yaml.gz")
	_, err = Record(ctx, connection, path, options)
	data, absent := os.ReadFile(path)
	if absent != nil {
		return nil, err
	}
	for s, failure := range testutil.Must(Read(bytes.NewReader(data), time.Now()))(t).states() {
		testutil.NoError(t, failure)
		value, _, _ := unstructured.NestedString(s.object.Object, "data", "key")
		lines = append(lines, fmt.Sprint(s.at.Truncate(time.Minute), " ", s.object.GetName(), " ", map[bool]string{true: "deleted", false: value}[s.deleted]))
	}
	return lines, err
}

func TestRecord(t *testing.T) {
	start := time.Now()
	var later atomic.Int64
	virtual := func(context.Context) (time.Time, error) { return start.Add(time.Duration(later.Load())), nil }
	at := func(offset time.Duration) string { return watchtime.Event(start.Add(offset)) + "\n" }
	changes := func(count int) func(Summary) bool { return func(s Summary) bool { return s.Changes >= count } }
	for name, test := range map[string]struct {
		lists   []string
		watches map[string]string
		options Options
		ends    func(Summary) bool
		want    []string
		problem string
	}{
		"an expired watch": {
			lists: []string{
				list("1", configMap("same", "1", "a"), configMap("gone", "2", "a"), configMap("replaced", "3", "a")),
				list("9", configMap("same", "1", "b"), configMap("replaced", "4", "new")),
			},
			watches: map[string]string{
				"configmaps@1": watchEvent("MODIFIED", configMap("same", "1", "b")),
				"configmaps@2": watchEvent("ERROR", `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`),
			},
			ends: changes(4), want: []string{"0s same a", "0s gone a", "0s replaced a", "0s same b", "0s replaced deleted", "0s replaced new", "0s gone deleted"},
		},
		"a Secret comes after its copy": {
			lists:   []string{list("1", configMap("early", "1", "pass=hunter22"))},
			watches: map[string]string{"secrets@1": watchEvent("ADDED", `{"apiVersion":"v1","kind":"Secret","metadata":{"resourceVersion":"2"},"data":{"p":"aHVudGVyMjI="}}`)},
			ends:    changes(0), want: []string{"0s early pass=REDACTED"},
		},
		"a virtual clock passes the duration": {
			lists: []string{list("1")},
			watches: map[string]string{"configmaps@1": at(time.Hour) + watchEvent("ADDED", configMap("c", "1", "a")) + at(2*time.Hour) + watchEvent("MODIFIED", configMap("c", "1", "b")) +
				at(4*time.Hour) + watchEvent("DELETED", configMap("c", "1", "b"))},
			options: Options{Duration: 3 * time.Hour, VirtualClock: virtual},
			ends:    func(Summary) bool { later.Store(int64(5 * time.Hour)); return false }, want: []string{"1h0m0s c a", "2h0m0s c b"},
		},
		"a forbidden list leaves no file": {lists: []string{"forbidden"}, ends: changes(0), problem: "--exclude configmaps"},
		"a forbidden watch leaves a whole one": {
			lists: []string{list("1", configMap("c", "1", "a"))}, watches: map[string]string{"configmaps@1": "forbidden"},
			ends: changes(1), want: []string{"0s c a"}, problem: "is whole up to there: watch configmaps",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := record(t, serve(t, test.lists, test.watches), test.options, test.ends)
			if test.problem != "" {
				testutil.WantError(t, err, test.problem)
			} else {
				testutil.NoError(t, err)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Lists with repeated merge keys, and nulls, are what a patch cannot express.
func TestEveryStateReadsBack(t *testing.T) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Date(2026, 1, 2, 3, 4, 5, 600, time.UTC)
	var (
		file bytes.Buffer
		want []*unstructured.Unstructured
	)
	out := newWriter(snapshot.NewEncoder(&file, "", snapshot.Recording), start)
	for index := range 300 {
		var variables []string
		for range random.IntN(4) {
			variables = append(variables, fmt.Sprintf(`{name: v%d, value: %s}`, random.IntN(4), []string{"a", "null", `"2020-01-01T00:00:00Z"`}[random.IntN(3)]))
		}
		pod := parse(t, object("v1", "Pod", "p", fmt.Sprintf("labels: {step: s%d}", index), fmt.Sprintf(`spec: {containers: [{name: c, env: [%s]}]}, status: {startTime: "2026-01-02T03:04:0%d.000000Z"}`,
			strings.Join(variables, ", "), random.IntN(9))))
		want = append(want, pod.DeepCopy())
		testutil.NoError(t, out.put(time.Duration(index), schema.GroupVersionResource{Version: "v1", Resource: "pods"}, pod))
	}
	testutil.NoError(t, out.out.Flush())
	_, err := Read(bytes.NewReader(file.Bytes()), start)
	testutil.WantError(t, err, "if the recorder was killed, add that line")

	testutil.NoError(t, out.out.Close(time.Hour))
	if patches := strings.Count(file.String(), "method: patch"); patches < 100 {
		t.Errorf("only %d changes are patches", patches)
	}
	f := testutil.Must(Read(&file, out.start))(t)
	var got []*unstructured.Unstructured
	for s, err := range f.states() {
		testutil.NoError(t, err)
		got = append(got, s.object)
	}
	if diff := cmp.Diff(want, got); diff != "" || f.Length != time.Hour {
		t.Error(f.Length, diff)
	}
}
