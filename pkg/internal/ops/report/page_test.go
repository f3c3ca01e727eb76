package report

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// faintText lists the text whose contrast with its background is below WCAG's 4.5.
const faintText = `(() => {
	const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3).map(v => v / 255)
		.map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4).reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0)
	const behind = e => (c => c == "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor)
	return [...document.querySelectorAll("body *")].filter(e => [...e.childNodes].some(n => n.data?.trim())).filter(e => {
		const both = [getComputedStyle(e)[e.tagName == "text" ? "fill" : "color"], behind(e)].map(c => luminance(c) + 0.05)
		return Math.max(...both) / Math.min(...both) < 4.5
	}).map(e => e.textContent)
})()`

const fitsWidth = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`

func sample(nodes, pods int) *Report {
	objects, seen := generate(nodes, pods)
	r := describe(objects, seen)
	r.Cluster, r.GeneratedAt, r.KubernetesVersion, r.KwokctlVersion = "generated", epoch, "v1.37.2", "v1.0.0"
	r.Components = describeComponents([]Component{
		{Name: "kube-apiserver", Version: "v1.37.2", Count: 1, Status: "Ready", Source: "linked"},
		{Name: "kube-scheduler", Version: "v1.37.2", Count: 1, Status: "NotReady", Source: "linked", Restarts: 2, Message: "exit status 1"},
	}, r.KubernetesVersion, objects)
	r.SkippedWebhooks = []SkippedWebhook{{Service: "ingress/admission", Path: "/networking/v1/ingresses", Webhooks: []string{"validate.ingress.test"}, Calls: 1200}}
	return r
}

func TestPage(t *testing.T) {
	b := startBrowser(t)
	large := sample(5000, 100_000)

	for scheme, background := range map[string]string{"light": "rgb(245, 246, 248)", "dark": "rgb(14, 17, 22)"} {
		t.Run("a large cluster in "+scheme, func(t *testing.T) {
			b.open(t, large, scheme, 1200)
			b.screenshot(t)
			same(t, "background", evaluate[string](t, b, `getComputedStyle(document.body).backgroundColor`), background)
			same(t, "faint text", evaluate[[]string](t, b, faintText), []string{})
			same(t, "sections", evaluate[string](t, b, `[...document.querySelectorAll("section")].map(e => e.id).join(" ")`),
				"verdict totals webhooks components nodes timeline latency warnings")
			same(t, "cause", evaluate[string](t, b, `document.querySelector("#causes b").innerText`), "2000 pods: insufficient "+gpu)
			same(t, "cells of 8 pixels", evaluate[int](t, b, `[...document.querySelectorAll(".cells i")].filter(e => e.offsetWidth >= 8).length`), 5000)
			same(t, "fits three screens", evaluate[bool](t, b, `document.body.offsetHeight < 3 * innerHeight && `+fitsWidth), true)
			same(t, "requests", len(b.requests), 1)
		})
	}

	t.Run("on a phone", func(t *testing.T) {
		b.open(t, sample(40, 600), "light", 380)
		b.screenshot(t)
		same(t, "fits", evaluate[bool](t, b, fitsWidth), true)
	})

	t.Run("a resource can be chosen", func(t *testing.T) {
		b.open(t, describe(&readiness.Objects{
			Nodes: []*corev1.Node{newNode("a", "", quantities("cpu", "10", "pods", "100", gpu, "1")), newNode("b", "", quantities("cpu", "10"))},
			Pods:  []*corev1.Pod{newPod("train", "a", quantities("cpu", "5", gpu, "1"))},
		}, nil), "light", 1200)
		const hollow, none, half, full = "rgba(0, 0, 0, 0)", "rgb(228, 231, 236)", "rgb(79, 146, 222)", "rgb(16, 58, 117)"
		for label, want := range map[string][]string{"Fullest": {full, none}, "cpu 25%": {half, none}, gpu + " 100%": {full, hollow}} {
			same(t, label, evaluate[[]string](t, b, fmt.Sprintf(`
				[...document.querySelectorAll("label")].find(e => e.innerText.startsWith(%q)).click();
				[...document.querySelectorAll(".cells i")].map(e => getComputedStyle(e).backgroundColor)`, label)), want)
		}
		same(t, "figures", evaluate[string](t, b, `document.querySelector(".cells i").title`),
			"a\ncpu: 5 of 10 (50%)\npods: 1 of 100 (1%)\n"+gpu+": 1 of 1 (100%)")
	})

	t.Run("the cluster's text stays text", func(t *testing.T) {
		text := `"'></title></style><script>document.title=1</script><img src=x.png>&amp;` + strings.Repeat("W", 150)
		pod := newPod(text, "", nil)
		pod.Status.Conditions[0].Message = text
		r := describe(&readiness.Objects{
			Nodes: []*corev1.Node{newNode(text, text, quantities(text, "1"))}, Pods: []*corev1.Pod{pod},
			Events: []*corev1.Event{newWarning(text, text, text+strings.Repeat("long ", 10_000), epoch)},
		}, nil)
		r.Cluster, r.KubernetesVersion, r.Notes = text, text, []string{text}
		r.Components = []Component{{Name: text, Version: text, Message: text}}
		r.SkippedWebhooks = []SkippedWebhook{{Service: text, Path: text, Webhooks: []string{text}}}
		b.open(t, r, "light", 1200)
		same(t, "made elements", evaluate[int](t, b, `document.querySelectorAll("script, img").length`), 0)
		same(t, "requests", len(b.requests), 1)
		same(t, "fits", evaluate[bool](t, b, `document.body.offsetHeight < 4 * innerHeight && `+fitsWidth), true)
		for _, selector := range []string{"title", "h1", "header p", "#causes", "#stuck", "#notes", "#webhooks", "#components", ".views", "h3", ".cells i", "#warnings"} {
			if got := evaluate[string](t, b, fmt.Sprintf(`(e => e.title || e.textContent)(document.querySelector(%q))`, selector)); !strings.Contains(got, text) {
				t.Errorf("%s shows %q", selector, got)
			}
		}
	})

	t.Run("long lists are cut", func(t *testing.T) {
		b.open(t, &Report{Warnings: make([]Warning, maxRows+7)}, "light", 1200)
		same(t, "rows", evaluate[int](t, b, `document.querySelectorAll("#warnings td:first-child").length`), maxRows)
		same(t, "rest", evaluate[string](t, b, `document.querySelector("#warnings p").innerText`), "And 7 more, which kwokctl report -o json lists.")
	})
}
