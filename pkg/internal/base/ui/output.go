package ui

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"
	"text/tabwriter"

	"mvdan.cc/sh/v3/syntax"
	"sigs.k8s.io/yaml"
)

// Table writes rows with three spaces between columns. Each cell is made Printable.
func Table(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for index, cell := range row {
			cells[index] = Printable(cell)
		}
		if _, err := io.WriteString(table, strings.Join(cells, "\t")+"\n"); err != nil {
			return err
		}
	}
	return table.Flush()
}

// HTMLTable renders a table whose first row is its header.
func HTMLTable(rows [][]string) string {
	var table strings.Builder
	table.WriteString("<table>\n")
	cell := "th"
	for _, row := range rows {
		table.WriteString("<tr>")
		for _, value := range row {
			fmt.Fprintf(&table, "<%s>%s</%[1]s>", cell, EscapeHTML(value))
		}
		table.WriteString("</tr>\n")
		cell = "td"
	}
	return table.String() + "</table>\n"
}

// EscapeHTML also escapes line breaks, as an empty line ends a block of HTML in Markdown.
func EscapeHTML(text string) string {
	return strings.NewReplacer("\n", "&#10;", "\r", "&#13;").Replace(html.EscapeString(text))
}

// Encode writes a value as "json" or "yaml".
func Encode[T any](out io.Writer, format string, value T) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	data, err := yaml.Marshal(value)
	if err != nil {
		return err
	}
	_, err = out.Write(data)
	return err
}

// Command renders words as one line that a shell reads back as those words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for index, word := range words {
		// An equals sign is only special in a command's first word.
		name, value, isFlag := strings.Cut(word, "=")
		if isFlag && index > 0 && quote(name) == name {
			quoted[index] = name + "=" + quote(value)
		} else {
			quoted[index] = quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

func quote(word string) string {
	// Only a NUL has no quoted form, and no argument can hold one.
	quoted, _ := syntax.Quote(strings.ReplaceAll(word, "\x00", ""), syntax.LangBash)
	return quoted
}

// Count gives a number with its noun, as in "1 node" and "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
