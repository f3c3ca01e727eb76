package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

// DataFile is the name of the JSON report among a run's artifacts.
const DataFile = "report.json"

// maxReportBytes is several times the report of the largest cluster that Kubernetes supports.
const maxReportBytes = 512 << 20

// Run is one saved report.
type Run struct {
	// Name is the part of its path that tells it from the others.
	Name              string    `json:"name"`
	File              string    `json:"file"`
	Cluster           string    `json:"cluster"`
	KubernetesVersion string    `json:"kubernetesVersion"`
	GeneratedAt       time.Time `json:"generatedAt"`

	history *history.History
}

// ReadRuns reads JSON reports. A directory stands for the DataFile in it.
func ReadRuns(paths []string) ([]Run, error) {
	if len(paths) < 2 {
		return nil, errors.New("--compare needs at least two reports, as in `kwokctl report --compare a/report.json b/report.json`")
	}
	if len(paths) > maxLines {
		return nil, fmt.Errorf("--compare takes at most %d reports, but got %d: compare them in groups", maxLines, len(paths))
	}
	runs, problems := make([]Run, len(paths)), make([]error, len(paths))
	for index, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, DataFile)
		}
		runs[index], problems[index] = readRun(path)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	nameRuns(runs)
	return runs, nil
}

func readRun(path string) (Run, error) {
	const remedy = "give a file from `kwokctl report -o json` or `kwokctl run --artifacts`"
	file, err := os.Open(path)
	if err != nil {
		return Run{}, fmt.Errorf("%w; %s", err, remedy)
	}
	defer func() { _ = file.Close() }()
	var saved struct {
		Run
		History *history.History `json:"history"`
	}
	limited := &io.LimitedReader{R: file, N: maxReportBytes}
	decoder := json.NewDecoder(limited)
	switch err := decoder.Decode(&saved); {
	case limited.N == 0:
		return Run{}, fmt.Errorf("%s is larger than %d MiB: remove its pods, as with `jq 'del(.pods)'`", path, maxReportBytes>>20)
	case err != nil:
		return Run{}, fmt.Errorf("%s is not a report in JSON (%w): %s", path, err, remedy)
	case decoder.More():
		return Run{}, fmt.Errorf("%s has more after its report: give each report a file of its own", path)
	case saved.History == nil && saved.GeneratedAt.IsZero():
		return Run{}, fmt.Errorf("%s is not a report: %s", path, remedy)
	case saved.History == nil:
		return Run{}, fmt.Errorf("%s has no history, which only kwokctl's own clusters keep, and not in earlier releases: make the report again", path)
	}
	saved.File, saved.history = path, saved.History
	if !isPlausible(saved.Run) {
		return Run{}, fmt.Errorf("%s has a history whose figures are negative or too large: %s", path, remedy)
	}
	return saved.Run, nil
}

// isPlausible keeps an edited file from overflowing a difference or a chart's axis.
func isPlausible(run Run) bool {
	h := run.history
	all := [][]float64{{h.Seconds, h.Series.StepSeconds}, h.Series.PendingPods, h.Series.RunningPods, h.Series.Nodes}
	all = slices.AppendSeq(slices.AppendSeq(all, maps.Values(h.Series.Utilization)), maps.Values(h.Series.HPAReplicas))
	for _, each := range metricsOf([]Run{run}) {
		if value := each.read(h); value != nil {
			all = append(all, []float64{*value})
		}
	}
	return !slices.ContainsFunc(slices.Concat(all...), func(value float64) bool { return value < 0 || value > 1e15 })
}

// nameRuns uses the files' names, else their directories' names, else their paths: the first that all differ.
func nameRuns(runs []Run) {
	withoutExtension := func(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
	for _, name := range []func(index int, path string) string{
		func(_ int, path string) string { return withoutExtension(filepath.Base(path)) },
		func(_ int, path string) string { return filepath.Base(filepath.Dir(path)) },
		func(_ int, path string) string { return strings.TrimSuffix(path, string(filepath.Separator)+DataFile) },
		func(index int, path string) string { return strconv.Itoa(index+1) + ": " + path },
	} {
		names := sets.New[string]()
		for index := range runs {
			runs[index].Name = ui.Printable(name(index, runs[index].File))
			names.Insert(runs[index].Name)
		}
		if len(names) == len(runs) && !names.HasAny("", ".", "..") {
			return
		}
	}
}
