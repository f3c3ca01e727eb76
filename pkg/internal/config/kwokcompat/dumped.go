package kwokcompat

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// kwok's `config view`, `config tidy` and stored clusters write out every default, and
// nothing marks what the user chose. This file recognises the defaults by their values.

// product is a project whose image and download URLs kwok derives from a version option.
type product struct {
	// fields matches the start of its options' names.
	fields string
	// version is the option that holds its version.
	version string
	// images and downloads match where kwok gets it by default. {v} is the version without its v.
	images, downloads string
}

const (
	kubeRegistry = `(registry\.k8s\.io|k8s\.gcr\.io)`
	dockerHub    = `docker\.io`
	imageNames   = `(etcd|kube-(apiserver|controller-manager|scheduler)|kubectl|node|kwok|prometheus|all-in-one|metrics-server|dashboard|metrics-scraper|` +
		`kueue|kueueviz-(frontend|backend)|jobset|lws|descheduler|controller|node-readiness-controller)`
	anyVersion = `\d[\w.-]*`
	// The address of a kustomization has no scheme.
	sigs = `(https://)?(github|raw\.githubusercontent)\.com/kubernetes-sigs/`
)

func gitHub(project string) string {
	return `https://github\.com/` + project + `/releases/download/v{v}`
}

// products lists a longer name before one that it starts with.
func products() []product {
	addOn := func(fields, name string) product {
		return product{fields, fields + "Version", kubeRegistry + "/" + name, sigs + name}
	}
	return []product{
		{"kube(Apiserver|ControllerManager|Scheduler|ctl)?", "kubeVersion", kubeRegistry,
			`https://(dl\.k8s\.io/release/v{v}|github\.com/kwok-ci/k8s/releases/download/v{v}-kwok\.[\w.-]+)`},
		{"kindNode", "kubeVersion", dockerHub + "/kindest", ""},
		{"etcd(ctl|utl)?", "etcdVersion", kubeRegistry, gitHub("etcd-io/etcd")},
		{"kwok(Controller)?", "kwokVersion", kubeRegistry + "/kwok", gitHub("kubernetes-sigs/kwok")},
		{"kectl", "kectlVersion", "", gitHub("kwok-ci/kectl")},
		{"kind", "kindVersion", "", gitHub("kubernetes-sigs/kind")},
		{"dockerCompose", "dockerComposeVersion", "", gitHub("docker/compose")},
		{"prometheus", "prometheusVersion", dockerHub + "/prom", gitHub("prometheus/prometheus")},
		{"jaeger", "jaegerVersion", dockerHub + "/jaegertracing", gitHub("jaegertracing/jaeger")},
		{"metricsServer", "metricsServerVersion", kubeRegistry + "/metrics-server", gitHub("kubernetes-sigs/metrics-server")},
		{"dashboardMetricsScraper", "dashboardMetricsScraperVersion", dockerHub + "/kubernetesui", ""},
		{"dashboard", "dashboardVersion", dockerHub + "/kubernetesui", ""},
		{"kueueviz(Frontend|Backend)", "kueueVersion", kubeRegistry + "/kueue", ""},
		{"schedulerPlugins(Controller|Scheduler)?", "schedulerPluginsVersion", kubeRegistry + "/scheduler-plugins", sigs + "scheduler-plugins"},
		addOn("kueue", "kueue"), addOn("jobset", "jobset"), addOn("lws", "lws"), addOn("descheduler", "descheduler"),
		addOn("nodeReadinessController", "node-readiness-controller"),
	}
}

// pattern matches the default of one of the product's options, given the end of that option's name.
func (p product) pattern(ending, version string) string {
	v := anyVersion
	if version != "" {
		// etcd's images have a revision, as in 3.5.11-0, which its downloads lack.
		v = regexp.QuoteMeta(strings.TrimSuffix(strings.TrimPrefix(version, "v"), "-0")) + "(-0)?"
	}
	pattern := map[string]string{
		"Image":        p.images + "/" + imageNames + ":v?{v}",
		"ImagePrefix":  p.images,
		"Binary":       p.downloads + "/.+",
		"BinaryTar":    p.downloads + "/.+",
		"BinaryPrefix": p.downloads + "(/.*)?",
		"Manifests":    p.downloads + "/.+",
	}[ending]
	return "^" + strings.ReplaceAll(pattern, "{v}", v) + "$"
}

// defaultMinors gives, for each minor release of kwok, the Kubernetes minors that it ran by default.
func defaultMinors() map[uint64][]uint64 {
	return map[uint64][]uint64{1: {26}, 2: {27}, 3: {27}, 4: {28}, 5: {29}, 6: {30, 31}, 7: {33}, 8: {36}}
}

// writtenOptions are a document's options as texts: one, or the items of a list.
type writtenOptions map[string][]string

func optionsOf(d yamldoc.Document) writtenOptions {
	var parsed struct {
		Options map[string]json.RawMessage `json:"options"`
	}
	_ = json.Unmarshal(d.JSON, &parsed) // Decode reports options that are not an object.
	written := writtenOptions{}
	for name, value := range parsed.Options {
		var (
			text  string
			items []string
			port  uint16
		)
		if json.Unmarshal(value, &text) == nil && text != "" {
			written[name] = []string{text}
		} else if json.Unmarshal(value, &port) == nil && port != 0 {
			written[name] = []string{string(value)}
		} else if json.Unmarshal(value, &items) == nil && len(items) > 0 {
			written[name] = items
		}
	}
	return written
}

func (w writtenOptions) text(name string) string { return strings.Join(w[name], ",") }

// derived lists the image and download options that equal what kwok derives from the document's version options.
func (w writtenOptions) derived() []string {
	var fields []string
	for _, p := range products() {
		owns := regexp.MustCompile("^(?:" + p.fields + ")(Image|ImagePrefix|Binary|BinaryTar|BinaryPrefix|Manifests)$")
		for name, texts := range w {
			match := owns.FindStringSubmatch(name)
			if match == nil || (w[p.version] == nil && p.version == "kubeVersion") {
				continue
			}
			// It fails only for a version of megabytes, which is nobody's default.
			byDefault, err := regexp.Compile(p.pattern(match[len(match)-1], w.text(p.version)))
			if err == nil && !slices.ContainsFunc(texts, func(text string) bool { return !byDefault.MatchString(text) }) {
				fields = append(fields, name)
			}
		}
	}
	return fields
}

// dumpedDefaults lists the options of a document that are defaults which kwok wrote out. It is empty for a hand-written document.
func dumpedDefaults(w writtenOptions) []string {
	fields := w.derived()
	// Every dump has the controller's version and its image or program, and more of the same.
	if w["kwokVersion"] == nil || len(fields) < 2 {
		return nil
	}
	for _, p := range products() {
		if p.version != "kubeVersion" || w.hasDefaultKubeVersion() {
			fields = append(fields, p.version)
		}
	}
	for name, byDefault := range map[string]string{
		"bindAddress": `^0\.0\.0\.0$`,
		"cacheDir":    `[/\\]\.?kwok[/\\]cache$`,
		"runtime":     `^docker$`,
		"runtimes":    `^docker(,podman|,nerdctl|,lima|,finch)*(,binary)?$`,
		"mode":        ``,
		// kwok picks one for the cluster that it stores.
		"metricsServerPort": ``,
	} {
		if regexp.MustCompile(byDefault).MatchString(w.text(name)) {
			fields = append(fields, name)
		}
	}
	slices.Sort(fields)
	return slices.DeleteFunc(slices.Compact(fields), func(name string) bool { return w[name] == nil })
}

func (w writtenOptions) hasDefaultKubeVersion() bool {
	kwok, kwokErr := semver.NewVersion(w.text("kwokVersion"))
	kube, kubeErr := semver.NewVersion(w.text("kubeVersion"))
	return kwokErr == nil && kubeErr == nil && slices.Contains(defaultMinors()[kwok.Minor()], kube.Minor())
}

// inapplicableOptions are kwok's options that have no equivalent here, whatever their value.
func inapplicableOptions() []string { return []string{"kwokVersion", "binSuffix"} }

// unusedImages lists the image options that are meant for another of kwok's runtimes: those whose program the document
// also names and, if it sets the binary runtime, all that no program can be taken from.
func (w writtenOptions) unusedImages(dumped []string) []string {
	known := yamldoc.Fields(reflect.ValueOf(&v1alpha1.KwokctlOptions{}).Elem())
	var fields []string
	for field := range w {
		stem, isImage := strings.CutSuffix(strings.TrimSuffix(field, "Prefix"), "Image")
		program := stem + "Binary"
		_, supported := known[field]
		givesProgram := supported && field == stem+"Image"
		isKnown := supported ||
			slices.ContainsFunc(UnsupportedOptions(), func(u UnsupportedOption) bool { return u.Field == field })
		if isImage && isKnown && (w.text("runtime") == "binary" && !givesProgram || w[program] != nil && !slices.Contains(dumped, program)) {
			fields = append(fields, field)
		}
	}
	return fields
}

// SkippedOptions returns the options of a KwokctlConfiguration that must have no effect,
// and how a warning names each of them that the document sets.
func SkippedOptions(d yamldoc.Document) (skipped, notes []string) {
	written := optionsOf(d)
	dumped := dumpedDefaults(written)
	skipped = slices.Concat(dumped, written.unusedImages(dumped), inapplicableOptions())
	for _, name := range slices.Sorted(maps.Keys(written)) {
		switch {
		case !slices.Contains(skipped, name):
		case name == "kubeVersion":
			notes = append(notes, fmt.Sprintf("kubeVersion (--kube-version %s keeps it)", written.text(name)))
		default:
			notes = append(notes, name)
		}
	}
	return skipped, notes
}
