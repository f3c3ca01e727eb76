package report

import (
	"embed"
	"html/template"
	"io"
	"time"
)

//go:embed *.html *.css
var files embed.FS

// maxRows bounds each list on the page. The JSON has them all.
const maxRows = 25

// page is a Report, laid out.
type page struct {
	*Report
	HeatMap heatMap
	Chart   *chart
	Past    *historyView
}

// WriteHTML writes the report as a page that has no script and loads nothing.
func (r *Report) WriteHTML(out io.Writer) error {
	layout, err := parseTemplates()
	if err != nil {
		return err
	}
	return layout.ExecuteTemplate(out, "page.html", page{
		Report: r, HeatMap: newHeatMap(r.Nodes, r.Resources), Chart: newChart(r.Timeline), Past: newHistoryView(r.History),
	})
}

func parseTemplates() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"comma": comma, "count": count, "duration": duration, "clip": truncate,
		"figure": figure, "share": exactPercent, "span": span, "seconds": optionalSpan,
		"stamp":  func(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05 UTC") },
		"few":    abbreviate,
		"shown":  func(rows int) int { return min(rows, maxRows) },
		"hidden": func(rows int) int { return max(rows-maxRows, 0) },
	}).ParseFS(files, "*.html", "*.css")
}
