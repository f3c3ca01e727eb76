package job

import (
	"encoding/xml"
	"errors"
	"strings"
	"testing"
	"time"
)

const markup = "1 pod: </pre><img src=x>\n\n# [a](b) \x1b"

func sample() Results {
	return Results{
		{Asked: "1.37", Version: "v1.37.2", Ran: true, Took: time.Second},
		{Asked: ">=1.35 <1.36", Version: "v1.35", Ran: true, Err: &Error{Code: 7, Cause: errors.New("exited")}, Verdict: []string{markup}},
		{Asked: "1.2", Err: errors.New("too old")},
		{Asked: "1.36", Skipped: true},
	}
}

func TestFirstFailureGivesTheCode(t *testing.T) {
	if err := sample().Err(); Code(err) != 7 || err.Error() != "2 of 4 versions failed" {
		t.Errorf("got %d, %v", Code(err), err)
	}
	if err := sample()[2:3].Err(); Code(err) != CodeOwnFailure || err.Error() != "too old" {
		t.Errorf("got %d, %v", Code(err), err)
	}
	if err := sample()[:1].Err(); err != nil {
		t.Error(err)
	}
}

func TestJUnit(t *testing.T) {
	var out strings.Builder
	if err := sample().WriteJUnit(&out, "./test.sh"); err != nil {
		t.Fatal(err)
	}
	var read struct {
		Suite junitSuite `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(out.String()), &read); err != nil {
		t.Fatal(err)
	}
	suite := read.Suite
	if suite.Tests != 4 || suite.Failures != 1 || suite.Errors != 1 || suite.Skipped != 1 || suite.Time != "1.000" ||
		suite.Cases[1].Name != "Kubernetes >=1.35 <1.36" || !strings.Contains(suite.Cases[1].Failure.Details, "<img src=x>") {
		t.Errorf("got:\n%s", &out)
	}
}

func TestSummaryKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	if err := sample().WriteSummary(&out, "<b>"); err != nil {
		t.Fatal(err)
	}
	page := strings.TrimSpace(out.String())
	for text, want := range map[string]bool{"<img": false, "<b>": false, "\n\n": false, "&lt;img src=x&gt;": true, "<td>skipped</td>": true} {
		if strings.Contains(page, text) != want {
			t.Errorf("%q: want %t in:\n%s", text, want, page)
		}
	}
}
