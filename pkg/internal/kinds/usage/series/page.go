package series

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
)

const (
	maxPageSize = 32 << 20
	// lineOverhead is about what a line has beside its name and labels.
	lineOverhead = 32
	// maxCount is the largest count that a float64 holds exactly.
	maxCount = 1 << 53
)

// Page is the answer to one scrape.
type Page struct {
	reading  *usage.Reading
	warn     func(field string, err error)
	sections map[string]*section
	size     int
}

// section holds the series of one name, by their labels.
type section struct {
	family *dto.MetricFamily
	series map[string]*dto.Metric
}

// NewPage returns an empty page. A series that fails is left out, and passed to warn.
func NewPage(reading *usage.Reading, warn func(field string, err error)) *Page {
	return &Page{reading: reading, warn: warn, sections: map[string]*section{}}
}

// Add computes an endpoint's series for a node. Each replaces an earlier one with the same name and labels.
func (p *Page) Add(endpoint *Endpoint, node *corev1.Node) error {
	for _, f := range endpoint.families {
		for _, subject := range p.reading.Subjects(node, f.dimension) {
			err := p.addSeries(f, subject)
			switch {
			case p.reading.Err() != nil:
				return p.reading.Err()
			case p.size > maxPageSize:
				return fmt.Errorf("the series are past the limit of %d MiB for one scrape", maxPageSize>>20)
			case err != nil:
				p.warn("Metric "+endpoint.Name+": "+f.name, err)
			}
		}
	}
	return p.reading.Err()
}

func (p *Page) addSeries(f family, subject usage.Subject) error {
	series, identity := &dto.Metric{}, strings.Builder{}
	for _, label := range f.labels {
		value, err := p.reading.Eval(label.value, subject)
		if err != nil {
			return fmt.Errorf("label %s: %w", label.name, err)
		}
		text, isText := value.Value().(string)
		if !isText {
			return fmt.Errorf("label %s: the result is %s; it must be a string", label.name, value.Type().TypeName())
		}
		series.Label = append(series.Label, &dto.LabelPair{Name: &label.name, Value: &text})
		if text != "" { // To Prometheus, an empty label is an absent one.
			_, _ = fmt.Fprintf(&identity, "%s=%q", label.name, text)
		}
	}
	if err := p.measure(f, subject, series); err != nil {
		return err
	}
	own := p.sections[f.name]
	if own == nil {
		own = &section{&dto.MetricFamily{Name: &f.name, Help: &f.help, Type: &f.kind}, map[string]*dto.Metric{}}
		p.sections[f.name] = own
	}
	if own.family.GetType() != f.kind {
		return errors.New("another Metric of this path gives that name another kind")
	}
	own.series[identity.String()] = series
	p.size += (len(f.name) + identity.Len() + lineOverhead) * (1 + len(f.buckets))
	return nil
}

func (p *Page) measure(f family, subject usage.Subject, series *dto.Metric) (err error) {
	if f.kind == dto.MetricType_HISTOGRAM {
		series.Histogram, err = p.histogram(f.buckets, subject)
		return err
	}
	value, err := p.reading.Number(f.value, subject)
	if f.kind == dto.MetricType_COUNTER {
		series.Counter = &dto.Counter{Value: &value}
	} else {
		series.Gauge = &dto.Gauge{Value: &value}
	}
	return err
}

// histogram leaves the bucket +Inf to the encoder, which gives it the total.
func (p *Page) histogram(buckets []bucket, subject usage.Subject) (*dto.Histogram, error) {
	var (
		total uint64
		sum   float64
	)
	histogram := &dto.Histogram{SampleCount: &total, SampleSum: &sum}
	for _, bucket := range buckets {
		count, err := p.reading.Number(bucket.count, subject)
		if isCount := count >= 0 && count+float64(total) <= maxCount; err == nil && !isCount {
			err = fmt.Errorf("%v is not a count", count)
		}
		if err != nil {
			return nil, fmt.Errorf("bucket %v: %w", bucket.bound, err)
		}
		total += uint64(count)
		sum += bucket.bound * float64(uint64(count))
		if !bucket.hidden {
			histogram.Bucket = append(histogram.Bucket, &dto.Bucket{UpperBound: &bucket.bound, CumulativeCount: new(total)})
		}
	}
	return histogram, nil
}

// Write prints the page in Prometheus' text format, sorted.
func (p *Page) Write(out io.Writer) error {
	for _, name := range slices.Sorted(maps.Keys(p.sections)) {
		own := p.sections[name]
		own.family.Metric = nil
		for _, identity := range slices.Sorted(maps.Keys(own.series)) {
			own.family.Metric = append(own.family.Metric, own.series[identity])
		}
		if _, err := expfmt.MetricFamilyToText(out, own.family); err != nil {
			return err
		}
	}
	return nil
}
