package table

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

// summary has a line for each change: its time, its object, and for each pod its run time and requests.
func summary(text string, options Options) (string, error) {
	table, err := read(strings.NewReader(text), options)
	if err != nil {
		return "", err
	}
	var lines []string
	for change, err := range table.Changes {
		if err != nil {
			return "", err
		}
		line := fmt.Sprintf("%s %s %s %s/%s", change.At, change.Action, change.Object.GetKind(), change.Object.GetNamespace(), change.Object.GetName())
		for pod := range trace.PodsOf(change.Object.Object) {
			runTime, _ := trace.RunTime(pod)
			containers, _, _ := unstructured.NestedSlice(pod, "spec", "containers")
			requests, _, _ := unstructured.NestedMap(containers[0].(object), "resources", "requests")
			line += fmt.Sprintf(" %s %v", runTime, requests)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), nil
}

func mapped(t *testing.T, columns string) (options Options) {
	t.Helper()
	for text := range strings.FieldsSeq(columns) {
		mapping, err := ParseMapping(text)
		if err != nil {
			t.Fatal(err)
		}
		options.Columns = append(options.Columns, mapping)
	}
	return options
}

func TestATableAsPeopleSaveItGivesTheSameJobs(t *testing.T) {
	const (
		clean = "name,submit,duration,cpu,memory,gpu\na,0,5400,0.5,1.5Gi,\nb,90.5,93784,2,512Mi,1\n"
		want  = "0s create Job default/a 1h30m0s map[cpu:500m memory:1536Mi]\n1m30.5s create Job default/b 26h3m4s map[cpu:2 memory:512Mi nvidia.com/gpu:1]"
	)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, text := range map[string]string{
		"clean":           clean,
		"semicolons":      strings.ReplaceAll(clean, ",", ";"),
		"tabs":            strings.ReplaceAll(clean, ",", "\t"),
		"bars":            strings.NewReplacer(",", "|", "\n", "|\n").Replace(clean),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          wide,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"capitals":        strings.Replace(clean, "name,submit,duration,cpu", "Name, SUBMIT ,Duration,CPU", 1),
		"title":           "sep=,\nJobs of \"last\" week; all, by name\n,,,\n" + clean,
		"empty rows":      strings.ReplaceAll(clean, "\n", "\n\n,,,,,\n"),
		"joined files":    strings.Replace(clean, "\nb", "\n\ufeffname,submit,duration,cpu,memory,gpu\nb", 1),
		"decimal commas":  strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"quoted commas":   "name,submit,duration,cpu,memory,gpu\na,0,5400,\"0,5\",\"1,5 GiB\",0\nb,\"90,500\",93784,2,512Mi,\"1,0\"\n",
		"unsorted":        "gpu,name,submit,duration,cpu,memory\n1,b,90.5,93784,2,512Mi\n0,a,0,5400,500m,1610612736",
		"other times":     "name,submit,duration,cpu,memory,gpu\na,0s,90m,0.5,1.5Gi\nb,0:01:30.5,1-02:03:04,2,512Mi,1\n",
		"days":            "name,submit,duration,cpu,memory,gpu\nA,0,1:30:00,5E-01,1.5Gi\nB,1m 30.5s,1d2h3m4s,2,512Mi,1\n",
		"timestamps":      "name,submit,duration,cpu,memory,gpu\na,2026-01-31T23:59:00Z,5400,0.5,1.5Gi\nb,2026-02-01 01:00:30.5+01:00,93784,2,512Mi,1\n",
		"local dates":     "name;submit;duration;cpu;memory;gpu\na;31.01.2026 23:59;5400;0,5;1,5Gi\nb;1.2.2026 0:00:30,5;93784;2;512Mi;1\n",
		"Unix times":      "name,submit,duration,cpu,memory,gpu\na,1769903940,5400,0.5,1.5Gi\nb,1769904030.5,93784,2,512Mi,1\n",
	} {
		got, err := summary(text, Options{})
		if got = strings.Replace(got, "1610612736", "1536Mi", 1); err != nil || got != want {
			t.Errorf("%s gave %v and\n%s", name, err, got)
		}
	}
}

func TestColumnsAreMapped(t *testing.T) {
	for name, test := range map[string]struct{ text, columns, want string }{
		"units": {
			"pod,cpu_milli,memory_mib,creation_time,ran,name\np-1,1500,16384,2000,500,x",
			"name=pod cpu=cpu_milli:m memory=memory_mib:Mi submit=creation_time:ms duration=ran:m",
			"2s create Job default/p-1 8h20m0s map[cpu:1500m memory:16Gi]",
		},
		"sacct": {
			"JobID|Submit|Elapsed|AllocCPUS|ReqMem\n41_2|2026-01-05T10:00:00|00:10:00|4|8G\n41_2.batch|2026-01-05T10:00:09|00:10:00|4|\n42|2026-01-05T10:05:00|1-00:00:00|1|500M",
			"name=JobID duration=elapsed cpu=AllocCPUS memory=ReqMem",
			"0s create Job default/41-2 10m0s map[cpu:4 memory:8G]\n5m0s create Job default/42 24h0m0s map[cpu:1 memory:500M]",
		},
		"extended resources": {
			"name,submit,duration,namespace,example.com/fpga,chips\na,0,1,team,2,3", "example.com/tpu=chips",
			"0s create Job team/a 1s map[example.com/fpga:2 example.com/tpu:3]",
		},
	} {
		if got, err := summary(test.text, mapped(t, test.columns)); err != nil || got != test.want {
			t.Errorf("%s gave %v and\n%s", name, err, got)
		}
	}
}

func TestBadTablesAreRefusedWithThePlace(t *testing.T) {
	const head = "Title\n\nname,submit,duration,cpu,memory,gpu,pods,priority,namespace\n"
	for text, want := range map[string]string{
		"":                                  "no header",
		"PK\x03\x04\x00":                    "not text",
		"job,start,duration\na,0,1":         `no column for name or submit; row 1 has ["job" "start" "duration"]`,
		"name,submit,duration,cpu,CPU\n":    `columns 4 ("cpu") and 5 ("CPU") both give cpu`,
		"name;submit;duration\na;0;1.500":   `row 2, column "duration": "1.500": it may be a thousand or a fraction: write 1500, or 1.5000`,
		head:                                "no job below the header in row 3",
		head + "a,0,\"1,500\"":              `row 4, column "duration": "1,500": it may be a thousand`,
		head + "a,0,\"1,500.5\"":            "without thousands separators",
		head + "a,0,1 500":                  "without thousands separators",
		head + "a,0,1:30":                   "write 1:30:00 or 0:1:30",
		head + "a,0,1\nTotal,0,1":           "row 5 seems to be the sum",
		head + "a,46027.41667,1":            "a spreadsheet's dates",
		head + "a,0,-5":                     "cannot be negative",
		head + "a,0,1e30":                   "limit of 10 years",
		head + "a,0":                        `row 4, column "duration": "": it is empty`,
		head + "a,01/02/2026 10:00,1":       "either order",
		head + "a,2026-02-30,1":             "no valid timestamp",
		head + "a,1769903940000,1":          "submit=HEADER:ms",
		head + "a,0,1\n\nb,2026-01-01,1":    `row 6, column "submit": "2026-01-01": it is a timestamp without a time zone, but row 4 has an offset`,
		head + "a_b,0,1\nA.B,0,1":           "row 4 also gives the name a-b",
		head + "a,0,1,two":                  `column "cpu": "two": give a quantity`,
		head + "a,0,1,1e999999999":          "give a quantity",
		head + "a,0,1,1,4096":               "too small to be bytes: add the unit, as in 4096Mi",
		head + "a,0,1,1,512m":               "write 512Mi or 512M",
		head + "a,0,1,1,4GB":                "such as 512Mi, 4Gi or 4G",
		head + "a,0,1,1,4G,0.5":             "whole numbers",
		head + "a,0,1,1,4G,1,0":             "from 1 to 100000",
		head + "a,0,1,1,4G,1,1,2000000000":  "to 1000000000",
		head + "a,0,1,1,4G,1,1,High":        "cannot name a PriorityClass",
		head + "a,0,1,1,4G,1,1,1,My Team":   "cannot name a namespace",
		head + "a,0,1,0,5,4G,1,1,1,default": "row 4 has 10 cells, but the header has 9",
		head + "a,0,1\n\"b,0,1\nc,0,1":      "row 5: extraneous or missing \" in quoted-field",
	} {
		if got, err := summary(text, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %q and %v, want an error with %q", text, got, err, want)
		}
	}
	if _, err := summary(head+"a,0,1", mapped(t, "cpu=cores")); err == nil || !strings.Contains(err.Error(), "--column cpu=cores: there is no such column") {
		t.Errorf("a mapping of a missing column gave %v", err)
	}
}

func TestNumberedPrioritiesGetClassesAndOtherColumnsAWarning(t *testing.T) {
	table, err := read(strings.NewReader("name,submit,duration,priority,cpus\na,0,1,10\nb,0,1,-3\nc,0,1,10\nd,0,1,high"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	var classes []string
	for _, class := range table.Prerequisites {
		classes = append(classes, fmt.Sprint(class.GetName(), "=", class.Object["value"]))
	}
	if got := strings.Join(classes, " "); got != "priority-10=10 priority-minus-3=-3" {
		t.Errorf("the classes are %s", got)
	}
	if len(table.Warnings) != 1 || !strings.Contains(table.Warnings[0], `["cpus"] are not used`) {
		t.Errorf("the warnings are %q", table.Warnings)
	}
}

func TestTemplate(t *testing.T) {
	const job = "apiVersion: example.test/v1\nkind: Training\nmetadata: {name: {{ quote .name }}}\n" +
		"spec: {workers: [{template: {spec: {containers: [{resources: {{ toJson .resources }}}]}}}]}\n"
	for text, want := range map[string]string{
		job + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .team }}}}": "5s create Training default/7 1m0s map[cpu:2]\n5s apply ConfigMap default/red",
		job + "status: {{ .Team }}":                                `the value after "status:" is not a column`,
		"{apiVersion: v1, kind: Pod, metadata: {name: {{.name}}}}": "put it in quotes",
		"{{ if false }}x{{ end }}":                                 "gives no object",
	} {
		path := filepath.Join(t.TempDir(), "job.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		template, err := ReadTemplate(path)
		if err != nil {
			t.Fatal(err)
		}
		got, err := summary("name,submit,duration,cpu,Team\n7,5,60,2,red", Options{Template: template})
		if got != want && (err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "row 2: ")) {
			t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("name,submit,duration,cpu,memory,pods,priority\na,2026-01-01 10:00,1-02:03:04,\"1,500\",4Gi,2,5\n")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := summary(text, Options{}); err == nil && (got == "" || strings.HasPrefix(got, "-")) {
			t.Errorf("a table with no job, or with one before its start, was accepted: %q", got)
		}
	})
}

func BenchmarkMillionRows(b *testing.B) {
	var text strings.Builder
	text.WriteString("name,submit,duration,cpu,memory\n")
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "job-%d,%d,%d,%d,%dGi\n", i, i*7919%604800, i%7200, 1+i%8, 1+i%64)
	}
	for b.Loop() {
		if _, err := read(strings.NewReader(text.String()), Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
