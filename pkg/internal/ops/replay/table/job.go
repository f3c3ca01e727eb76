package table

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// maxPods is the API server's limit for the parallelism of an indexed Job.
	maxPods = 100_000
	// maxPriority is the highest value that a user's PriorityClass may have.
	maxPriority = 1_000_000_000
)

var (
	notInName    = regexp.MustCompile(`[^a-z0-9]+`)
	totalRow     = regexp.MustCompile(`(?i)^((grand )?totals?|sum|average|summe|gesamt):?$`)
	plainName    = regexp.MustCompile(`^[ -~]+$`)
	signedNumber = regexp.MustCompile(`^[-+]?[0-9][0-9.,]*$`)
)

// job is a row with its cells checked.
type job struct {
	row
	name, namespace, queue string
	submit, duration       time.Duration
	pods                   int64
	priorityClass          string
	// priority is the value of a class that has to be made, or nil.
	priority *int64
	// amounts has an entry for each of the header's resources, which is empty for none.
	amounts []string
}

// parser reads the rows of one table.
type parser struct {
	*header
	decimals
	// from is the origin of the submit time in the row fromRow.
	from    origin
	fromRow int
	// names has the row of each job, and amounts each quantity that was parsed.
	names   map[[2]string]int
	amounts map[[2]string]string

	problems []string
}

func parseJobs(h *header, rows []row) ([]*job, error) {
	p := &parser{header: h, decimals: findDecimals(h, rows), names: make(map[[2]string]int, len(rows)), amounts: map[[2]string]string{}}
	jobs := make([]*job, len(rows))
	for i, r := range rows {
		if jobs[i] = p.parse(r); len(p.problems) > maxProblems {
			p.problems = append(p.problems[:maxProblems], "and more")
			break
		}
	}
	if len(p.problems) == 1 {
		return nil, errors.New(p.problems[0])
	} else if len(p.problems) > 1 {
		return nil, errors.New("these cells cannot be used:\n  " + strings.Join(p.problems, "\n  "))
	}
	if last := rows[len(rows)-1]; totalRow.MatchString(last.cell(h.byField[nameField])) {
		return nil, fmt.Errorf("row %d seems to be the sum of the others: remove it, or give that job another name", last.number)
	}
	if c := h.byField[submitField]; p.from == offset && c.Unit == "" && areSerialDates(jobs) {
		return nil, fmt.Errorf("column %q may hold a spreadsheet's dates as numbers of days: format it as 2026-01-31 09:30:00, or if it is in seconds, give --column 'submit=%s:s'", c.Header, c.Header)
	} else if p.from == offset {
		return jobs, nil
	}
	bySubmit := func(a, b *job) int { return cmp.Compare(a.submit, b.submit) }
	first, last := *slices.MinFunc(jobs, bySubmit), *slices.MaxFunc(jobs, bySubmit)
	if last.submit-first.submit > maxLength {
		return nil, fmt.Errorf("rows %d and %d are submitted more than the limit of 10 years apart: correct one of them", first.number, last.number)
	}
	for _, j := range jobs {
		j.submit -= first.submit
	}
	return jobs, nil
}

// areSerialDates is true if each submit time, read as days since 1900, is from 2009 to 2036, and some have a time of day.
func areSerialDates(jobs []*job) bool {
	return !slices.ContainsFunc(jobs, func(j *job) bool { return j.submit < 40_000*time.Second || j.submit > 50_000*time.Second }) &&
		slices.ContainsFunc(jobs, func(j *job) bool { return j.submit%time.Second != 0 })
}

// read calls parse with a column's cell, unless that is empty.
func (p *parser) read(r row, c *column, parse func(cell string) error) {
	var err error
	cell := r.cell(c)
	if cell != "" {
		err = parse(cell)
	} else if c != nil && slices.Contains(requiredFields, c.Field) {
		err = errors.New("it is empty: fill it in, or remove the row")
	}
	if err != nil {
		p.problems = append(p.problems, fmt.Sprintf("row %d, column %q: %.80q: %v", r.number, c.Header, cell, err))
	}
}

func (p *parser) parse(r row) *job {
	j := &job{row: r, namespace: "default", pods: 1, amounts: make([]string, len(p.resources))}
	p.read(r, p.byField[namespaceField], func(cell string) error {
		j.namespace = cell
		return checkName(validation.IsDNS1123Label(cell), "a namespace")
	})
	p.read(r, p.byField[nameField], func(cell string) error {
		j.name = objectName(cell)
		if other, taken := p.names[[2]string{j.namespace, j.name}]; taken {
			return fmt.Errorf("row %d also gives the name %s: make the names differ, or take them from another column with --column name=HEADER", other, j.name)
		}
		p.names[[2]string{j.namespace, j.name}] = r.number
		return nil
	})
	p.read(r, p.byField[submitField], func(cell string) (err error) {
		var from origin
		if j.submit, from, err = p.parseSubmit(cell, p.byField[submitField].Unit); err == nil && p.from == "" {
			p.from, p.fromRow = from, r.number
		} else if err == nil && from != p.from {
			return fmt.Errorf("it is %s, but row %d has %s: write all in one way", from, p.fromRow, p.from)
		}
		return err
	})
	p.read(r, p.byField[durationField], func(cell string) (err error) {
		j.duration, err = p.parseDuration(cell, p.byField[durationField].Unit)
		return err
	})
	p.read(r, p.byField[podsField], func(cell string) (err error) {
		j.pods, err = parseWhole(cell, 1, maxPods)
		return err
	})
	p.read(r, p.byField[queueField], func(cell string) error {
		j.queue = cell
		return checkName(append(validation.IsDNS1123Subdomain(cell), validation.IsValidLabelValue(cell)...), "a queue")
	})
	p.read(r, p.byField[priorityField], j.setPriority)
	for i, c := range p.resources {
		p.read(r, c, func(cell string) (err error) {
			key, known := [2]string{c.Field, cell}, false
			if j.amounts[i], known = p.amounts[key]; !known {
				if j.amounts[i], err = p.parseQuantity(cell, c); err == nil {
					p.amounts[key] = j.amounts[i]
				}
			}
			return err
		})
	}
	return j
}

func (j *job) setPriority(cell string) error {
	if !signedNumber.MatchString(cell) {
		j.priorityClass = cell
		return checkName(validation.IsDNS1123Subdomain(cell), "a PriorityClass")
	}
	value, err := parseWhole(cell, -maxPriority, maxPriority)
	j.priority, j.priorityClass = &value, strings.Replace(fmt.Sprint("priority-", value), "--", "-minus-", 1)
	return err
}

func checkName(problems []string, what string) error {
	if len(problems) > 0 {
		return fmt.Errorf("it cannot name %s: use up to 63 lower-case letters, digits and inner '-'", what)
	}
	return nil
}

// objectName makes a Job's name of any text. A hash stands for what cannot be kept.
func objectName(cell string) string {
	if len(cell) <= validation.DNS1123LabelMaxLength && len(validation.IsDNS1123Subdomain(cell)) == 0 {
		return cell
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(cell), "-"), "-")
	if name != "" && len(name) <= validation.DNS1123LabelMaxLength && plainName.MatchString(cell) {
		return name
	}
	const kept = validation.DNS1123LabelMaxLength - len("-12345678")
	return fmt.Sprintf("%s-%08x", cmp.Or(name[:min(len(name), kept)], "job"), crc32.ChecksumIEEE([]byte(cell)))
}
