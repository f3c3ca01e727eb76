package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

func durationsAround(count int, mean float64) history.Durations {
	return history.Durations{Count: count, P50: new(mean / 2), P90: new(2 * mean), P99: new(4 * mean), Max: new(5 * mean), Mean: &mean}
}

// sampleHistory is three days in which load follows the time of day. A higher pressure gives longer waits.
func sampleHistory(pressure float64) *history.History {
	random := rand.New(rand.NewPCG(uint64(10*pressure), 0))
	waits := func(jobs int, mean float64) history.Waits {
		return history.Waits{JobWait: durationsAround(jobs, mean), JobCompletion: durationsAround(jobs, mean+3600), PodPending: durationsAround(jobs, mean/2)}
	}
	h := &history.History{
		Since: epoch, Seconds: 259_200, Waits: waits(10_000, 600*pressure), MakespanSeconds: new(255_000 + 1000*pressure),
		ByNamespace: map[string]history.Waits{"research": waits(7000, 700*pressure), "web": waits(3000, 370*pressure)},
		ByQueue:     map[string]history.Waits{"gpu": waits(2000, 1800*pressure)},
		Utilization: map[corev1.ResourceName]float64{"cpu": 0.4 * pressure, "memory": 0.25 * pressure, "pods": 0.03, gpu: 0.8, "ephemeral-storage": 0},
		NodeUse:     history.NodeUse{NodeHours: 7200 / pressure, Cost: 9000 / pressure}, Preemptions: int(12 * pressure), Evictions: 3,
		ByFleet: map[string]history.NodeUse{
			"cpu": {NodeHours: 6000 / pressure, Cost: 3000 / pressure}, "gpu": {NodeHours: 1200 / pressure, Cost: 6000 / pressure},
		},
		ByInstanceType: map[string]history.NodeUse{history.None: {NodeHours: 7200 / pressure, Cost: 9000 / pressure}},
		Series:         history.Series{StepSeconds: 1024, Utilization: map[corev1.ResourceName][]float64{}, HPAReplicas: map[string][]float64{}},
	}
	for step := range 254 {
		load, s := 0.6-0.3*math.Cos(float64(step)/84*2*math.Pi)+0.05*random.Float64(), &h.Series
		s.RunningPods = append(s.RunningPods, 400*min(load, 0.85))
		s.PendingPods = append(s.PendingPods, 500*pressure*max(load-0.75, 0))
		s.Nodes = append(s.Nodes, 10*math.Ceil(15*load/pressure))
		s.HPAReplicas["default/web"] = append(s.HPAReplicas["default/web"], math.Ceil(8*load))
		for name, share := range h.Utilization {
			s.Utilization[name] = append(s.Utilization[name], min(share*load/0.6, 1))
		}
	}
	return h
}

func TestSeriesChart(t *testing.T) {
	c := newSeriesChart("Pods", counts, series{name: "a", values: []float64{4, 4, 1}, step: 4, seconds: 10}, series{name: "b", seconds: 20})
	same(t, "lines", c.Lines, []line{{Name: "a", Path: "M0 0.0H224.0V150.0H280.0"}, {Name: "b"}})
	same(t, "end of the axis", c.XTicks[len(c.XTicks)-1], tick{plotWidth, "20 s"})
	same(t, "top of a share", newSeriesChart("CPU", shares, series{values: []float64{0.3}}).YTicks[5], tick{0, "100%"})
	same(t, "hidden", newSeriesChart("HPAs", counts, make([]series, maxLines+3)...).Hidden, 3)
}

func TestFigures(t *testing.T) {
	for value, want := range map[float64]string{0: "0", 0.000027: "0.000027", 0.09612: "0.0961", 4.004: "4", 12.34: "12.3", 1234567.8: "1,234,568"} {
		same(t, want, figure(value), want)
	}
	for seconds, want := range map[float64]string{0: "0 s", 0.01234: "12.3 ms", 5400: "90 min", 11_000: "3.06 h", 259_200: "3 d"} {
		same(t, want, span(seconds), want)
	}
}

// linesOutsideCharts lists the lines that are empty or leave their plot.
const linesOutsideCharts = `[...document.querySelectorAll(".charts path")].filter(e => (b => b.width == 0 || b.x < 0 || b.y < 0 || b.x + b.width > 560.1 || b.y + b.height > 200.1)(e.getBBox())).map(e => e.textContent)`

func texts(t *testing.T, b *browser, selector string) []string {
	t.Helper()
	return evaluate[[]string](t, b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, " ").trim())`, selector))
}

func TestHistoryPages(t *testing.T) {
	b := startBrowser(t)
	r := sample(40, 600)
	r.History = sampleHistory(1)
	comparison := Compare([]Run{{Name: "spread", history: sampleHistory(1)}, {Name: "binpack", history: sampleHistory(1.5)}})
	isSound := func(t *testing.T) {
		t.Helper()
		b.screenshot(t)
		same(t, "faint text", evaluate[[]string](t, b, faintText), []string{})
		same(t, "lines outside", evaluate[[]string](t, b, linesOutsideCharts), []string{})
		same(t, "fits", evaluate[bool](t, b, fitsWidth), true)
		same(t, "requests", len(b.requests), 1)
	}
	for name, view := range map[string]struct {
		scheme string
		width  int
	}{"light": {"light", 1200}, "dark": {"dark", 1200}, "phone": {"light", 380}} {
		t.Run("report "+name, func(t *testing.T) {
			b.open(t, r, view.scheme, view.width)
			isSound(t)
			same(t, "charts", texts(t, b, "#history h3"), []string{"Pods", "Nodes", "Utilization", "HPA replicas"})
			same(t, "lines", texts(t, b, "#history .keys span"), []string{"running", "pending", "nodes", "cpu", "memory", gpu, "pods", "default/web"})
			same(t, "Job wait", texts(t, b, "#waits tr")[1], "Job wait 10,000 10 min 5 min 20 min 40 min 50 min")
			same(t, "fleet", texts(t, b, "#cost tr")[3], "Fleet gpu 1,200 6,000")
		})
		t.Run("comparison "+name, func(t *testing.T) {
			b.open(t, comparison, view.scheme, view.width)
			isSound(t)
			same(t, "row", texts(t, b, "#figures tr")[1], "Job wait, mean 10 min 15 min +5 min, +50%")
			same(t, "better", texts(t, b, "#figures .good"), []string{"-2,400, -33.3%", "-3,000, -33.3%"})
			same(t, "bars", evaluate[float64](t, b, `(i => Math.round(10 * i[1].offsetWidth / i[0].offsetWidth) / 10)(document.querySelectorAll(".bars i"))`), 1.5)
			same(t, "lines", evaluate[int](t, b, `document.querySelectorAll(".charts path").length`), 2*7)
		})
	}

	t.Run("names stay text", func(t *testing.T) {
		text := `"'></title></style><script>document.title=1</script><img src=x.png>&amp;` + strings.Repeat("W", 150)
		h := sampleHistory(1)
		h.ByQueue[text], h.ByFleet[text], h.Series.HPAReplicas[text] = h.Waits, h.NodeUse, h.Series.Nodes
		h.Utilization[corev1.ResourceName(text)], h.UnfinishedJobs = 0.5, 1
		run := Run{Name: text, File: text, Cluster: text, KubernetesVersion: text, history: h}
		for _, shown := range []htmlWriter{&Report{History: h}, Compare([]Run{run, run})} {
			b.open(t, shown, "light", 1200)
			same(t, "made elements", evaluate[int](t, b, `document.querySelectorAll("script, img").length`), 0)
			same(t, "fits", evaluate[bool](t, b, fitsWidth), true)
			for _, selector := range []string{".charts", "#waits", "#cost"} {
				same(t, selector, strings.Contains(texts(t, b, selector)[0], text), true)
			}
		}
	})
}
