package explain

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// What the text shows at most, so that it fits a screen whatever the cluster's size.
const (
	maxShownRefusals = 10
	maxShownNames    = 3
	maxShownScores   = 5
)

// WriteText prints the explanation for a person.
func (x *Explanation) WriteText(out io.Writer) error {
	var text bytes.Buffer
	if x.Node != "" {
		fmt.Fprintf(&text, "Pod %s/%s is on node %s.\n", x.Namespace, x.Name, x.Node)
	} else {
		fmt.Fprintf(&text, "Pod %s/%s is on no node.\n%s\n", x.Namespace, x.Name, ui.Printable(x.Message))
	}
	if x.ExaminedNodes > 0 {
		fmt.Fprintf(&text, "%s examined %s and found %d feasible.\n", ui.Printable(x.Scheduler), ui.Count(x.ExaminedNodes, "node"), x.FeasibleNodes)
	}
	for _, rows := range [][][]string{x.refusalRows(), x.scoreRows()} {
		if len(rows) > 1 {
			text.WriteString("\n")
			if err := ui.Table(&text, rows); err != nil {
				return err
			}
		}
	}
	if notes := append(x.summaryNotes(), x.Notes...); len(notes) > 0 {
		text.WriteString("\n" + strings.Join(notes, "\n") + "\n")
	}
	_, err := text.WriteTo(out)
	return err
}

func (x *Explanation) refusalRows() [][]string {
	rows := [][]string{{"FILTER", "REFUSED", "REASON", "NODES"}}
	for _, refusal := range first(x.Refusals, maxShownRefusals) {
		names := strings.Join(first(refusal.Nodes, maxShownNames), ", ")
		if len(refusal.Nodes) == 0 {
			names = "(not examined)"
		} else if more := len(refusal.Nodes) - maxShownNames; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		rows = append(rows, []string{refusal.Plugin, strconv.Itoa(refusal.Count), refusal.Reason, names})
	}
	return rows
}

// scoreRows has a column for each node, as plugins' names are too long to stand side by side.
func (x *Explanation) scoreRows() [][]string {
	best := first(x.Scores, maxShownScores)
	if len(best) == 0 {
		return nil
	}
	header, totals, plugins := []string{"SCORE"}, []string{"Total"}, map[string]int64{}
	for _, score := range best {
		header, totals = append(header, score.Node), append(totals, strconv.FormatInt(score.Total, 10))
		maps.Copy(plugins, score.Plugins)
	}
	rows := [][]string{header}
	for _, plugin := range slices.Sorted(maps.Keys(plugins)) {
		row := []string{plugin}
		for _, score := range best {
			row = append(row, strconv.FormatInt(score.Plugins[plugin], 10))
		}
		rows = append(rows, row)
	}
	return append(rows, totals)
}

// summaryNotes say what the tables leave out.
func (x *Explanation) summaryNotes() []string {
	var notes []string
	if len(x.Refusals) == 0 {
		switch x.RefusalsSource {
		case Recorded:
			notes = append(notes, "No filter refused a node.")
		case Recomputed:
			notes = append(notes, "No refusal was found.")
		}
	}
	if len(x.Refusals) > maxShownRefusals {
		notes = append(notes, fmt.Sprintf("These are the commonest %d of %d reasons; -o json has all.", maxShownRefusals, len(x.Refusals)))
	}
	if len(x.Scores) > maxShownScores {
		notes = append(notes, fmt.Sprintf("These are the best %d of %d scored nodes; -o json has all.", maxShownScores, len(x.Scores)))
	}
	var tied int
	for _, score := range x.Scores {
		if score.Total == x.Scores[0].Total {
			tied++
		}
	}
	if tied > 1 {
		notes = append(notes, fmt.Sprintf("%d nodes tied for the best score, and the scheduler may take any of them.", tied))
	}
	return notes
}

func first[T any](items []T, limit int) []T { return items[:min(limit, len(items))] }
