// Package table reads a table of jobs, as a spreadsheet or a batch system writes it, into a trace.
package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

const (
	maxBytes = 1 << 30
	maxRows  = 5_000_000
	// maxProblems is how many bad cells an error lists.
	maxProblems = 10
)

// Options say how a table's rows become objects.
type Options struct {
	// Columns are the user's names for some of the columns.
	Columns []Mapping
	// Template, unless nil, gives each row's objects in place of a Job.
	Template *Template
}

// Format takes any file, so it goes last in a list.
func Format(options Options) trace.Format {
	return trace.Format{
		Name:      "a table of jobs",
		Recognize: func(string, []byte) bool { return true },
		Read:      func(file io.Reader) (*trace.Trace, error) { return read(file, options) },
	}
}

// row is one line of the table, with its cells trimmed.
type row struct {
	number int
	cells  []string
}

func read(file io.Reader, options Options) (*trace.Trace, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	h, body, err := findHeader(text, options.Columns)
	if err != nil {
		return nil, err
	}
	rows, err := h.readRows(body)
	if err != nil {
		return nil, err
	}
	var result trace.Trace
	if unused := h.unused(options.Template); len(unused) > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the columns %q are not used: to use one, name its meaning, as in --column 'cpu=%s'", unused, unused[0]))
	}
	all := len(rows)
	if rows = slices.DeleteFunc(rows, h.isSlurmStep); len(rows) < all {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s left out, as part of a job; `sacct -X` lists only jobs", ui.Count(all-len(rows), "Slurm step")))
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("there is no job below the header in row %d", h.number)
	}
	jobs, err := parseJobs(h, rows)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.submit, b.submit) })
	if result.Prerequisites, err = priorityClasses(jobs); err != nil {
		return nil, err
	}
	result.Changes = func(yield func(trace.Change, error) bool) {
		for _, j := range jobs {
			changes, err := j.changes(h, options.Template)
			if err != nil {
				yield(trace.Change{}, fmt.Errorf("row %d: %w", j.number, err))
				return
			}
			for _, change := range changes {
				if !yield(change, nil) {
					return
				}
			}
		}
	}
	return &result, nil
}

func readText(file io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d GiB: leave out the columns that you do not need, or split it", maxBytes>>30)
	case bytes.IndexByte(text, 0) >= 0:
		return nil, errors.New("it is not text: save it as CSV in UTF-8, and unpack it if it is compressed")
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")), nil
}

func newReader(text []byte, delimiter rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	// Trimming would also take the tab before an empty cell.
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return reader
}

func trimCells(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.Trim(cell, " \t\n\u00a0\u200b\ufeff")
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// readRows skips empty rows, and the header where files that were joined repeat it.
func (h *header) readRows(body []byte) ([]row, error) {
	var rows []row
	for reader := newReader(body, h.delimiter); ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if syntax, is := errors.AsType[*csv.ParseError](err); is {
			return nil, fmt.Errorf("row %d: %w: put the whole cell in quotes, and double those in it", h.number+syntax.StartLine, syntax.Err)
		}
		line, _ := reader.FieldPos(0)
		switch cells = trimCells(cells); {
		case len(cells) == 0, slices.Equal(cells, h.cells):
		case len(cells) > len(h.cells):
			return nil, fmt.Errorf("row %d has %d cells, but the header has %d: put a cell that has a %q in quotes", h.number+line, len(cells), len(h.cells), h.delimiter)
		case len(rows) == maxRows:
			return nil, fmt.Errorf("it has more than the limit of %d rows: split it", maxRows)
		default:
			rows = append(rows, row{h.number + line, cells})
		}
	}
}

func (r row) cell(c *column) string {
	if c == nil || c.index >= len(r.cells) {
		return ""
	}
	return r.cells[c.index]
}
