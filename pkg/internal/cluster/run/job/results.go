package job

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// Result is how the command did on one cluster.
type Result struct {
	// Asked is the version as the user gave it, and Version the one that ran. Either may be empty.
	Asked, Version string
	// Skipped is true if the run was interrupted before this version.
	Skipped bool
	// Ran is true if the cluster was created and the command was attempted.
	Ran bool
	// Err is nil if all went well.
	Err  error
	Took time.Duration
	// Verdict is what `wait` said after a failure.
	Verdict []string
	// Artifacts is the directory that they were saved in.
	Artifacts string
}

// Results are in the order of the runs.
type Results []Result

// The states of a Result.
const (
	passed  = "passed"
	failed  = "failed"
	errored = "error"
	skipped = "skipped"
)

func (r Result) state() string {
	switch {
	case r.Skipped:
		return skipped
	case r.Err == nil:
		return passed
	case !r.Ran || Code(r.Err) == CodeOwnFailure:
		return errored
	}
	return failed
}

// name stays the same from one patch release to the next, so that a CI system can follow it.
func (r Result) name() string {
	return "Kubernetes " + cmp.Or(r.Asked, r.Version, "of the default version")
}

func (r Result) details() string {
	return strings.Join(append([]string{r.Err.Error()}, r.Verdict...), "\n")
}

// Err is the first failure.
func (results Results) Err() error {
	var failures []error
	for _, r := range results {
		if r.Err != nil {
			failures = append(failures, r.Err)
		}
	}
	switch {
	case len(failures) == 0:
		return nil
	case len(results) == 1:
		return failures[0]
	}
	return &Error{Code: Code(failures[0]), Cause: fmt.Errorf("%d of %d versions failed", len(failures), len(results))}
}

func (results Results) rows() [][]string {
	rows := [][]string{{"KUBE-VERSION", "RAN", "RESULT", "EXIT", "TIME"}}
	for _, r := range results {
		code, took := strconv.Itoa(Code(r.Err)), fmt.Sprintf("%.1fs", r.Took.Seconds())
		if r.Skipped {
			code, took = "-", "-"
		}
		rows = append(rows, []string{cmp.Or(r.Asked, "default"), cmp.Or(r.Version, "-"), r.state(), code, took})
	}
	return rows
}

// WriteTable writes a row for each run.
func (results Results) WriteTable(out io.Writer) error { return ui.Table(out, results.rows()) }

// WriteSummary writes a section of a GitHub step summary. It is HTML, inside
// which Markdown is not read as long as no line is blank.
func (results Results) WriteSummary(out io.Writer, program string) error {
	var page strings.Builder
	fmt.Fprintf(&page, "\n<h3>kwokctl run: <code>%s</code></h3>\n%s", ui.EscapeHTML(program), ui.HTMLTable(results.rows()))
	for _, r := range results {
		if r.Err != nil {
			fmt.Fprintf(&page, "<h4>%s</h4>\n<pre>%s</pre>\n", ui.EscapeHTML(r.name()), ui.EscapeHTML(r.details()))
		}
		if r.Artifacts != "" {
			fmt.Fprintf(&page, "<p>The artifacts of %s are in <code>%s</code>.</p>\n", ui.EscapeHTML(r.name()), ui.EscapeHTML(r.Artifacts))
		}
	}
	_, err := io.WriteString(out, page.String()+"\n")
	return err
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    string       `xml:"time,attr"`
	Failure *junitReason `xml:"failure"`
	Error   *junitReason `xml:"error"`
	Skipped *junitReason `xml:"skipped"`
}

type junitReason struct {
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// WriteJUnit writes one test case for each run.
func (results Results) WriteJUnit(out io.Writer, program string) error {
	seconds := func(took time.Duration) string { return fmt.Sprintf("%.3f", took.Seconds()) }
	suite := junitSuite{Name: "kwokctl run", Tests: len(results)}
	var total time.Duration
	for _, r := range results {
		total += r.Took
		one := junitCase{Name: r.name(), Class: program, Time: seconds(r.Took)}
		switch r.state() {
		case failed:
			suite.Failures++
			one.Failure = &junitReason{Message: r.Err.Error(), Details: r.details()}
		case errored:
			suite.Errors++
			one.Error = &junitReason{Message: r.Err.Error(), Details: r.details()}
		case skipped:
			suite.Skipped++
			one.Skipped = &junitReason{Message: "interrupted"}
		}
		suite.Cases = append(suite.Cases, one)
	}
	suite.Time = seconds(total)
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, xml.Header+string(data)+"\n")
	return err
}
