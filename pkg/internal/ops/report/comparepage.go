package report

import (
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

const (
	maxBars   = 9
	maxCharts = 12
	// maxPartRows is a multiple of the rows that one queue or fleet has.
	maxPartRows = 60
)

// comparisonPage is a Comparison, laid out.
type comparisonPage struct {
	*Comparison
	Bars         []metricRow
	Charts       []seriesChart
	HiddenCharts int
	Tables       []comparisonTable
}

type comparisonTable struct {
	ID, Title string
	Rows      []metricRow
	Hidden    int
}

// WriteHTML writes the comparison as a page that has no script and loads nothing.
func (c *Comparison) WriteHTML(out io.Writer) error {
	main, charts := c.rows(inMainTable), c.charts()
	laidOut := comparisonPage{
		Comparison: c, Bars: barsOf(main), Charts: charts[:min(len(charts), maxCharts)], HiddenCharts: max(len(charts)-maxCharts, 0),
	}
	for _, table := range []comparisonTable{
		{ID: "figures", Title: "All figures", Rows: main},
		{ID: "waits", Title: "Waits by queue and namespace", Rows: c.rows(inWaitParts)},
		{ID: "cost", Title: "Nodes by fleet and instance type", Rows: c.rows(inNodeParts)},
	} {
		if table.Hidden = max(len(table.Rows)-maxPartRows, 0); len(table.Rows) > 0 {
			table.Rows = table.Rows[:len(table.Rows)-table.Hidden]
			laidOut.Tables = append(laidOut.Tables, table)
		}
	}
	layout, err := parseTemplates()
	if err != nil {
		return err
	}
	return layout.ExecuteTemplate(out, "compare.html", laidOut)
}

// barsOf picks the figures that most decisions turn on, unless they are zero in all runs.
func barsOf(main []metricRow) (bars []metricRow) {
	keys := []string{"jobWaitSeconds.mean", "jobWaitSeconds.p90", "makespanSeconds", "nodeHours", "cost"}
	if !slices.ContainsFunc(main, func(each metricRow) bool { return each.key == keys[0] }) {
		keys = append(keys, "podPendingSeconds.mean", "podPendingSeconds.p90")
	}
	for _, each := range main {
		isUtilization := strings.HasPrefix(each.key, "utilization.") && each.key != "utilization.pods"
		if (isUtilization || slices.Contains(keys, each.key)) && slices.ContainsFunc(each.Cells, func(shown metricCell) bool { return shown.Percent > 0 }) {
			bars = append(bars, each)
		}
	}
	return bars[:min(len(bars), maxBars)]
}

// charts each have one line for each run.
func (c *Comparison) charts() (charts []seriesChart) {
	add := func(title string, unit scale, values func(history.Series) []float64) {
		var lines []series
		for _, run := range c.Runs {
			lines = append(lines, seriesOf(run.history, run.Name, values(run.history.Series)))
		}
		charts = append(charts, newSeriesChart(title, unit, lines...))
	}
	add("Pending pods", counts, func(s history.Series) []float64 { return s.PendingPods })
	add("Running pods", counts, func(s history.Series) []float64 { return s.RunningPods })
	add("Nodes", counts, func(s history.Series) []float64 { return s.Nodes })
	histories := historiesOf(c.Runs)
	for _, name := range requestedResources(histories...) {
		if name != corev1.ResourcePods {
			add("Utilization, "+string(name), shares, func(s history.Series) []float64 { return s.Utilization[name] })
		}
	}
	for _, name := range namesIn(histories, func(h *history.History) map[string][]float64 { return h.Series.HPAReplicas }) {
		add("Replicas of HPA "+name, counts, func(s history.Series) []float64 { return s.HPAReplicas[name] })
	}
	return charts
}
