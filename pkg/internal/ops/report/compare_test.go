package report

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

func TestCompare(t *testing.T) {
	first, second, third := sampleHistory(1), sampleHistory(1.5), &history.History{UnfinishedJobs: 2, UnpricedNodes: 1}
	first.Evictions = 0
	c := Compare([]Run{{Name: "a", history: first}, {Name: "b", history: second}, {Name: "c", history: third}})
	for key, want := range map[string]string{
		"jobWaitSeconds.mean":            `{"values":[600,900,null],"differences":[0,300,null],"relativeDifferences":[0,0.5,null]}`,
		"utilization.memory":             `{"values":[0.25,0.375,null],"differences":[0,0.125,null],"relativeDifferences":[0,0.5,null]}`,
		"evictions":                      `{"values":[0,3,0],"differences":[0,3,0],"relativeDifferences":[0,null,0]}`,
		"byFleet.gpu.cost":               `{"values":[6000,4000,0],"differences":[0,-2000,-6000],"relativeDifferences":[0,-0.333333333,-1]}`,
		"byQueue.gpu.jobWaitSeconds.p90": `{"values":[3600,5400,null],"differences":[0,1800,null],"relativeDifferences":[0,0.5,null]}`,
	} {
		same(t, key, string(testutil.Must(json.Marshal(c.Metrics[key]))(t)), want)
	}
	same(t, "notes", c.Notes, []string{
		"a had 10,000 Jobs and c had 2, so their workloads differ.",
		"c has 2 unfinished Jobs, and a wait that has not ended is not counted.",
		"The cost of c leaves out 1 node with no price.",
	})
	table := map[string][]string{}
	for _, texts := range c.table() {
		table[texts[0]] = texts[1:]
	}
	same(t, "wait", table["Job wait, mean"], []string{"10 min", "15 min (+5 min, +50%)", noValue})
	same(t, "share", table["Utilization, cpu"], []string{"40%", "60% (+20.0 points)", noValue})
	same(t, "from zero", table["Evictions"], []string{"0", "3 (+3)", "0"})
	same(t, "a tiny difference", unitSeconds.cell(3601, new(1.0), new(1.0/3600)), metricCell{Value: "60 min", Difference: "+1 s"})
	testutil.NoError(t, c.WriteHTML(io.Discard))
}

func TestEveryNumberOfAHistoryIsCompared(t *testing.T) {
	h := sampleHistory(1)
	want := map[string]float64{}
	var collect func(path string, value json.RawMessage)
	collect = func(path string, value json.RawMessage) {
		var fields map[string]json.RawMessage
		var number float64
		if json.Unmarshal(value, &number) == nil {
			want[path] = number
		} else if path != "series" && json.Unmarshal(value, &fields) == nil {
			for name, field := range fields {
				collect(strings.TrimPrefix(path+"."+name, "."), field)
			}
		}
	}
	collect("", testutil.Must(json.Marshal(h))(t))
	got := map[string]float64{}
	for key, compared := range Compare([]Run{{history: h}}).Metrics {
		got[key] = *compared.Values[0]
	}
	same(t, "metrics", got, want)
}

func TestSummaryEscapesNames(t *testing.T) {
	var summary strings.Builder
	testutil.NoError(t, Compare([]Run{{Name: "<b>\n\n# a", history: &history.History{UnfinishedJobs: 1}}}).WriteSummary(&summary))
	same(t, "escaped", strings.Count(summary.String(), "&lt;b&gt;&#10;&#10;# a"), 3)
}

func TestRunNames(t *testing.T) {
	for paths, want := range map[string]string{
		"out/a.json out/b.json":                          "a vs b",
		"out/spread/report.json out/binpack/report.json": "spread vs binpack",
		"a/1.37/report.json b/1.37/report.json":          "a/1.37 vs b/1.37",
		"report.json old/report.json":                    "report.json vs old",
		"a.json a.json":                                  "1: a.json vs 2: a.json",
		"a\x1b.json b.json":                              `a\x1b vs b`,
	} {
		var c Comparison
		for path := range strings.FieldsSeq(paths) {
			c.Runs = append(c.Runs, Run{File: path})
		}
		nameRuns(c.Runs)
		same(t, paths, c.Title(), want)
	}
}

func TestReadRuns(t *testing.T) {
	dir := t.TempDir()
	good := string(testutil.Must(json.Marshal(Report{Cluster: "kwok", GeneratedAt: epoch, History: sampleHistory(1)}))(t))
	testutil.NoError(t, os.WriteFile(filepath.Join(dir, DataFile), []byte(good), 0o600))
	runs := testutil.Must(ReadRuns([]string{dir, filepath.Join(dir, DataFile)}))(t)
	same(t, "history", runs[0].history, sampleHistory(1))
	same(t, "cluster", runs[1].Cluster, "kwok")

	for name, test := range map[string]struct{ content, want string }{
		"empty":            {"", "is not a report in JSON"},
		"a page":           {"<!DOCTYPE html>", "is not a report in JSON"},
		"cut short":        {good[:len(good)/2], "is not a report in JSON"},
		"two reports":      {good + good, "has more after its report"},
		"other JSON":       {`{"kind": "List"}`, "is not a report:"},
		"an earlier one":   {`{"generatedAt": "2026-01-01T00:00:00Z"}`, "has no history"},
		"a negative cost":  {`{"history": {"cost": -1}}`, "negative or too large"},
		"a huge sample":    {`{"history": {"series": {"nodes": [1e300]}}}`, "negative or too large"},
		"text as a number": {`{"history": {"cost": "1"}}`, "cost"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "bad.json")
			testutil.NoError(t, os.WriteFile(path, []byte(test.content), 0o600))
			_, err := ReadRuns([]string{dir, path})
			testutil.WantError(t, err, path, test.want)
		})
	}
	_, err := ReadRuns(make([]string, maxLines+1))
	testutil.WantError(t, err, "at most 8")
}
