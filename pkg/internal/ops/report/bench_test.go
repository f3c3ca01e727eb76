package report

import (
	"bytes"
	"context"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

// BenchmarkLargeCluster has 5,000 nodes and 100,000 pods. Gather includes the work of the server that it reads.
func BenchmarkLargeCluster(b *testing.B) {
	objects, seen := generate(5000, 100_000)
	source := Source{Client: serve(b, objects), PodTimes: func(context.Context) ([]podtimes.Times, error) { return seen, nil }}
	b.Run("Gather", func(b *testing.B) {
		for b.Loop() {
			_, err := Gather(b.Context(), source)
			testutil.NoError(b, err)
		}
	})
	r := describe(objects, seen)
	for format, write := range map[string]func(*bytes.Buffer) error{
		"HTML": func(out *bytes.Buffer) error { return r.WriteHTML(out) },
		"JSON": func(out *bytes.Buffer) error { return ui.Encode(out, "json", r) },
	} {
		b.Run(format, func(b *testing.B) {
			var out bytes.Buffer
			for b.Loop() {
				out.Reset()
				testutil.NoError(b, write(&out))
			}
			b.ReportMetric(float64(out.Len())/1e6, "MB-written")
		})
	}
}
