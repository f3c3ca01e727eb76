package table

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The meanings of columns, besides resources.
const (
	nameField      = "name"
	submitField    = "submit"
	durationField  = "duration"
	podsField      = "pods"
	namespaceField = "namespace"
	queueField     = "queue"
	priorityField  = "priority"

	gpuField    = "gpu"
	gpuResource = "nvidia.com/gpu"
)

const (
	delimiters = ",;\t|"
	// maxTitleRows is how far down the header may be.
	maxTitleRows = 100
	maxHeader    = 64 << 10
)

var (
	requiredFields = []string{nameField, submitField, durationField}
	plainFields    = append([]string{podsField, namespaceField, queueField, priorityField}, requiredFields...)
	timeUnits      = []string{"ns", "us", "ms", "s", "m", "h"}
	quantityUnits  = []string{"m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"}
	slurmStep      = regexp.MustCompile(`^[0-9_+]+\.(batch|extern|interactive|[0-9]+)$`)
)

// Mapping gives a column its meaning.
type Mapping struct {
	Field, Header string
	// Unit is that of the column's bare numbers, or empty.
	Unit string
}

// ParseMapping reads FIELD=HEADER or FIELD=HEADER:UNIT.
func ParseMapping(text string) (Mapping, error) {
	name, heading, _ := strings.Cut(text, "=")
	m := Mapping{Field: fieldOf(strings.TrimSpace(name)), Header: strings.TrimSpace(heading)}
	switch {
	case m.Header == "":
		return m, errors.New("give it as FIELD=HEADER, such as submit=creation_time")
	case m.Field == "":
		return m, fmt.Errorf("%q is no field: before the = give name, submit, duration, cpu, memory, gpu, pods, namespace, queue, priority or a resource such as example.com/fpga", name)
	}
	units := quantityUnits
	if m.Field == submitField || m.Field == durationField {
		units = timeUnits
	} else if slices.Contains(plainFields, m.Field) {
		units = nil
	}
	if cut := strings.LastIndex(m.Header, ":"); cut > 0 && slices.Contains(units, m.Header[cut+1:]) {
		m.Header, m.Unit = m.Header[:cut], m.Header[cut+1:]
	}
	return m, nil
}

// fieldOf returns the field or the resource that a heading names, or nothing.
func fieldOf(heading string) string {
	lower := strings.ToLower(heading)
	domain, name, qualified := strings.Cut(heading, "/")
	switch {
	case lower == gpuField, lower == gpuResource:
		return gpuResource
	case slices.Contains(plainFields, lower), lower == "cpu", lower == "memory", lower == "ephemeral-storage":
		return lower
	case lower == "hugepages-2mi", lower == "hugepages-1gi":
		return lower[:len(lower)-2] + strings.ToUpper(lower[len(lower)-2:len(lower)-1]) + "i"
	case qualified && name != "" && strings.Contains(domain, ".") && len(validation.IsQualifiedName(lower)) == 0:
		return lower
	}
	return ""
}

// column is a Mapping with its place.
type column struct {
	Mapping
	index int
}

// header is the row that names the columns.
type header struct {
	row
	delimiter rune
	byField   map[string]*column
	resources []*column
}

// findHeader returns the first row that has the required columns, and the text below it.
func findHeader(text []byte, mappings []Mapping) (*header, []byte, error) {
	for i, m := range mappings {
		if slices.ContainsFunc(mappings[:i], func(other Mapping) bool { return other.Field == m.Field }) {
			return nil, nil, fmt.Errorf("--column gives %s twice: give it once", m.Field)
		}
	}
	var best *header
	for number := 1; number <= maxTitleRows && len(text) > 0; number++ {
		var line []byte
		line, text, _ = bytes.Cut(text, []byte("\n"))
		for _, delimiter := range delimiters {
			cells, err := newReader(line[:min(len(line), maxHeader)], delimiter).Read()
			if err != nil {
				continue
			}
			h := &header{row: row{number, trimCells(cells)}, delimiter: delimiter}
			err = h.assign(mappings)
			if len(h.missing()) == 0 {
				return h, text, err
			}
			if best == nil || len(h.byField) > len(best.byField) || len(h.byField) == len(best.byField) && len(h.cells) > len(best.cells) {
				best = h
			}
		}
	}
	if best == nil || len(best.cells) == 0 {
		return nil, nil, errors.New("it has no header: its first row must name the columns name, submit and duration")
	}
	if err := best.assign(mappings); err != nil {
		return nil, nil, err
	}
	missing := best.missing()
	return nil, nil, fmt.Errorf("it has no column for %s; row %d has %s: rename the columns, or give their meanings, as in --column %s=HEADER",
		strings.Join(missing, " or "), best.number, best.listed(), missing[0])
}

// assign finds the columns' meanings. It goes on after an error.
func (h *header) assign(mappings []Mapping) (err error) {
	h.byField, h.resources = map[string]*column{}, nil
	add := func(m Mapping, index int) {
		if other := h.byField[m.Field]; other != nil {
			err = fmt.Errorf("row %d: columns %d (%q) and %d (%q) both give %s: rename or remove one", h.number, other.index+1, other.Header, index+1, m.Header, m.Field)
			return
		}
		h.byField[m.Field] = &column{m, index}
		if !slices.Contains(plainFields, m.Field) {
			h.resources = append(h.resources, h.byField[m.Field])
		}
	}
	for index, heading := range h.cells {
		field := fieldOf(heading)
		for _, m := range mappings {
			named := strings.EqualFold(m.Header, heading)
			if named {
				add(Mapping{m.Field, heading, m.Unit}, index)
			}
			if named || m.Field == field {
				field = ""
			}
		}
		if field != "" {
			add(Mapping{Field: field, Header: heading}, index)
		}
	}
	for _, m := range mappings {
		if h.byField[m.Field] == nil {
			return fmt.Errorf("--column %s=%s: there is no such column; row %d has %s", m.Field, m.Header, h.number, h.listed())
		}
	}
	return err
}

func (h *header) missing() []string {
	return slices.DeleteFunc(slices.Clone(requiredFields), func(field string) bool { return h.byField[field] != nil })
}

func (h *header) listed() string {
	const most = 30
	return fmt.Sprintf("%.40q", h.cells[:min(len(h.cells), most)])
}

// unused returns the headings of the columns that have no meaning, and that the template does not name.
func (h *header) unused(template *Template) []string {
	unused := slices.Clone(h.cells)
	for _, c := range h.byField {
		unused[c.index] = ""
	}
	return slices.DeleteFunc(unused, func(heading string) bool { return heading == "" || template.mentions(heading) })
}

// isSlurmStep is true of a row that sacct prints for a part of the job above it.
func (h *header) isSlurmStep(r row) bool {
	index := slices.IndexFunc(h.cells, func(heading string) bool { return heading == "JobID" || heading == "JobIDRaw" })
	return index >= 0 && slurmStep.MatchString(r.cell(&column{index: index}))
}
