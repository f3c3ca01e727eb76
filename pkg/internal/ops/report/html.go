package report

import (
	"embed"
	"html/template"
	"io"
	"time"
)

//go:embed page.html page.css
var files embed.FS

// maxRows bounds each list on the page. The JSON has them all.
const maxRows = 25

// page is a Report, laid out.
type page struct {
	*Report
	HeatMap heatMap
	Chart   *chart
}

// WriteHTML writes the report as a page that has no script and loads nothing.
func (r *Report) WriteHTML(out io.Writer) error {
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"comma": comma, "count": count, "duration": duration, "clip": truncate,
		"stamp":  func(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05 UTC") },
		"few":    abbreviate,
		"shown":  func(rows int) int { return min(rows, maxRows) },
		"hidden": func(rows int) int { return max(rows-maxRows, 0) },
	}).ParseFS(files, "page.html", "page.css")
	if err != nil {
		return err
	}
	return layout.Execute(out, page{Report: r, HeatMap: newHeatMap(r.Nodes, r.Resources), Chart: newChart(r.Timeline)})
}
