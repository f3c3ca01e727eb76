// Package series compiles kwok's Metric, and computes its Prometheus series for a node.
package series

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
)

const nodePlaceholder = "{nodeName}"

// Endpoint is a compiled Metric.
type Endpoint struct {
	// Name is the Metric's.
	Name     string
	path     string
	families []family
}

type family struct {
	name, help string
	kind       dto.MetricType
	dimension  usage.Dimension
	labels     []label // by name
	value      *expression.CEL
	buckets    []bucket // by bound
}

type label struct {
	name  string
	value *expression.CEL
}

type bucket struct {
	bound  float64
	hidden bool
	count  *expression.CEL
}

// Compile checks a Metric. Its error names the first invalid field.
func Compile(language *usage.Language, metric *v1alpha1.Metric) (*Endpoint, error) {
	path := strings.TrimRight(metric.Spec.Path, "/")
	switch {
	case !strings.HasPrefix(path, "/metrics") || path == "/metrics":
		return nil, fmt.Errorf("spec.path: want a path under /metrics, such as /metrics/nodes/{nodeName}/metrics/resource, found %.200q", metric.Spec.Path)
	case strings.ContainsAny(strings.Replace(path, nodePlaceholder, "", 1), "{}?#%") || strings.Contains(path, "//") || strings.Contains(path, "/."):
		return nil, fmt.Errorf("spec.path: want a plain path with at most one %s, found %.200q", nodePlaceholder, path)
	}
	endpoint := &Endpoint{Name: metric.Name, path: path}
	kinds := map[string]dto.MetricType{}
	for index, spec := range metric.Spec.Metrics {
		compiled, err := compileFamily(language, spec)
		if kind, taken := kinds[spec.Name]; err == nil && taken && kind != compiled.kind {
			err = fmt.Errorf("kind: an earlier entry makes %s a %s", spec.Name, strings.ToLower(kind.String()))
		}
		if err != nil {
			return nil, fmt.Errorf("spec.metrics[%d].%w", index, err)
		}
		kinds[spec.Name] = compiled.kind
		endpoint.families = append(endpoint.families, compiled)
	}
	return endpoint, nil
}

func compileFamily(language *usage.Language, spec v1alpha1.Series) (f family, err error) {
	f.name, f.help = spec.Name, strings.TrimSpace(spec.Help)
	if !model.LegacyValidation.IsValidMetricName(spec.Name) {
		return f, fmt.Errorf("name: want letters, digits, _ and :, with no digit first, found %.200q", spec.Name)
	}
	var known bool
	if f.kind, known = map[string]dto.MetricType{"gauge": dto.MetricType_GAUGE, "counter": dto.MetricType_COUNTER, "histogram": dto.MetricType_HISTOGRAM}[spec.Kind]; !known {
		return f, fmt.Errorf("kind: want gauge, counter or histogram, found %.200q", spec.Kind)
	}
	if f.dimension, known = map[string]usage.Dimension{"node": usage.OfNode, "pod": usage.OfPod, "container": usage.OfContainer}[cmp.Or(spec.Dimension, "node")]; !known {
		return f, fmt.Errorf("dimension: want node, pod or container, found %.200q", spec.Dimension)
	}
	if err := f.compileLabels(language, spec.Labels); err != nil {
		return f, err
	}
	switch isHistogram := f.kind == dto.MetricType_HISTOGRAM; {
	case isHistogram && spec.Value != "":
		return f, errors.New("value: a histogram has buckets instead; remove it")
	case isHistogram:
		err = f.compileBuckets(language, spec.Buckets)
	case len(spec.Buckets) > 0:
		return f, errors.New("buckets: only a histogram has them; remove them")
	case spec.Value == "":
		return f, errors.New("value: give an expression")
	default:
		if f.value, err = language.Number(f.dimension, spec.Value); err != nil {
			err = fmt.Errorf("value: %w", err)
		}
	}
	return f, err
}

func (f *family) compileLabels(language *usage.Language, specs []v1alpha1.SeriesLabel) error {
	taken := map[string]bool{model.BucketLabel: f.kind == dto.MetricType_HISTOGRAM}
	for index, spec := range specs {
		if !model.LegacyValidation.IsValidLabelName(spec.Name) || strings.HasPrefix(spec.Name, model.ReservedLabelPrefix) {
			return fmt.Errorf("labels[%d].name: want letters, digits and _, with no digit or __ first, found %.200q", index, spec.Name)
		}
		if taken[spec.Name] {
			return fmt.Errorf("labels[%d].name: %s is taken; choose another", index, spec.Name)
		}
		taken[spec.Name] = true
		value, err := language.Text(f.dimension, spec.Value)
		if err != nil {
			return fmt.Errorf("labels[%d].value: %w", index, err)
		}
		f.labels = append(f.labels, label{spec.Name, value})
	}
	slices.SortFunc(f.labels, func(a, b label) int { return cmp.Compare(a.name, b.name) })
	return nil
}

func (f *family) compileBuckets(language *usage.Language, specs []v1alpha1.Bucket) error {
	taken := map[float64]bool{}
	for index, spec := range specs {
		if spec.Le < 0 || taken[spec.Le] {
			return fmt.Errorf("buckets[%d].le: want a number from 0 on that no other bucket has, found %v", index, spec.Le)
		}
		taken[spec.Le] = true
		count, err := language.Number(f.dimension, spec.Value)
		if err != nil {
			return fmt.Errorf("buckets[%d].value: %w", index, err)
		}
		f.buckets = append(f.buckets, bucket{spec.Le, spec.Hidden, count})
	}
	slices.SortFunc(f.buckets, func(a, b bucket) int { return cmp.Compare(a.bound, b.bound) })
	return nil
}

// NodeAt returns the node that a request's path asks about, or false if the path is not the endpoint's.
func (e *Endpoint) NodeAt(path string) (string, bool) {
	path = strings.TrimRight(path, "/")
	before, after, forEachNode := strings.Cut(e.path, nodePlaceholder)
	if !forEachNode {
		return e.Name, path == e.path
	}
	rest, begins := strings.CutPrefix(path, before)
	node, ends := strings.CutSuffix(rest, after)
	return node, begins && ends && node != "" && !strings.Contains(node, "/")
}

// Target is the path that Prometheus scrapes for one node.
type Target struct{ Node, Path string }

// Targets returns the endpoint's scrape targets in a cluster with these nodes.
func (e *Endpoint) Targets(nodes []string) []Target {
	if !strings.Contains(e.path, nodePlaceholder) {
		return []Target{{e.Name, e.path}}
	}
	targets := make([]Target, len(nodes))
	for index, node := range nodes {
		targets[index] = Target{node, strings.Replace(e.path, nodePlaceholder, node, 1)}
	}
	return targets
}

// Check returns the first problem of a Metric, ResourceUsage or ClusterResourceUsage, and nil for any other kind.
func Check(language *usage.Language, object kwokkind.Object) (err error) {
	switch object := object.(type) {
	case *v1alpha1.Metric:
		_, err = Compile(language, object)
	case *v1alpha1.ResourceUsage:
		err = language.Check(object.Spec)
	case *v1alpha1.ClusterResourceUsage:
		err = language.Check(object.Spec.ResourceUsageSpec)
	}
	return err
}
