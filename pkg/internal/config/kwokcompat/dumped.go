package kwokcompat

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/Masterminds/semver/v3"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// kwok's `config view`, `config tidy` and stored clusters write out every default, and
// nothing marks what the user chose. This file tells the two apart by the values.

// product is something whose images and downloads kwok derives from a version.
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

// derived lists the images and downloads that are just what kwok makes of the document's own versions.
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

// frozenFields lists the options of a document that kwok wrote by itself. It is empty for one that a person wrote.
func frozenFields(w writtenOptions) []string {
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

// meaninglessOptions are kwok's options that ask for nothing that could be done here, whatever their value.
func meaninglessOptions() []string { return []string{"kwokVersion", "binSuffix"} }

// unusedImages lists the images that a file for several of kwok's runtimes holds for the others: those whose
// program it also names, and in a document of the binary runtime all but an image that a program is taken from.
func (w writtenOptions) unusedImages(frozen []string) []string {
	var fields []string
	for field := range w {
		stem, isImage := strings.CutSuffix(strings.TrimSuffix(field, "Prefix"), "Image")
		program := stem + "Binary"
		givesProgram := slices.ContainsFunc(imagedComponents(), func(c imaged) bool { return field == c.stem+"Image" })
		isKnown := givesProgram || slices.ContainsFunc(imagedComponents(), func(c imaged) bool { return field == c.prefix }) ||
			slices.ContainsFunc(unsupportedOptions(), func(u unsupportedOption) bool { return u.field == field })
		if isImage && isKnown && (w.text("runtime") == Binary && !givesProgram || w[program] != nil && !slices.Contains(frozen, program)) {
			fields = append(fields, field)
		}
	}
	return fields
}

// skippedOptions notes and returns the options of a document that are to have no effect.
func (l *loader) skippedOptions(d yamldoc.Document) []string {
	written := optionsOf(d)
	frozen := frozenFields(written)
	skipped := slices.Concat(frozen, written.unusedImages(frozen), meaninglessOptions())
	for _, name := range slices.Sorted(maps.Keys(written)) {
		switch {
		case !slices.Contains(skipped, name):
		case name == "kubeVersion":
			l.ignore(d.Source, fmt.Sprintf("kubeVersion (--kube-version %s keeps it)", written.text(name)))
		default:
			l.ignore(d.Source, name)
		}
	}
	return skipped
}

// withoutGenerated drops the components that kwok wrote into a stored cluster's file.
func (l *loader) withoutGenerated(source string, read v1alpha1.KwokctlConfiguration) []v1alpha1.Component {
	if read.Status.Version == "" {
		return read.Components
	}
	return slices.DeleteFunc(read.Components, func(c v1alpha1.Component) bool {
		generated := slices.Contains(slices.Concat(BuiltInComponents(), unsupportedComponents(), []string{componentname.MetricsServer}), c.Name)
		if generated {
			l.ignore(source, "components["+c.Name+"]")
		}
		return generated
	})
}

// ignoredField is a field that has no meaning here.
type ignoredField struct{ source, name string }

func (l *loader) ignore(source, name string) {
	l.ignored = append(l.ignored, ignoredField{source, name})
}

// warnOfIgnored gives one warning for them all, as a dump has dozens.
func (l *loader) warnOfIgnored() {
	names := map[string][]string{}
	for _, field := range l.ignored {
		names[field.source] = append(names[field.source], field.name)
	}
	var parts []string
	for _, source := range slices.Sorted(maps.Keys(names)) {
		parts = append(parts, source+": "+strings.Join(names[source], ", "))
	}
	if len(parts) > 0 {
		l.warn("ignored, as they are kwok's own defaults or have no meaning here", strings.Join(parts, "; "))
	}
}
