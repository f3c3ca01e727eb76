package stagetest

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// WriteText puts the matching stages last, where a terminal leaves them in view.
func (r Report) WriteText(w io.Writer) error {
	var text strings.Builder
	for i, object := range r.Objects {
		if i > 0 {
			text.WriteString("\n")
		}
		fmt.Fprintln(&text, object.title())
		for _, outcome := range object.Stages {
			if outcome.Reason != "" {
				fmt.Fprintf(&text, "  %s does not match: %s\n", outcome.Name, outcome.Reason)
			}
		}
		for _, outcome := range object.Stages {
			if outcome.Reason != "" {
				continue
			}
			if err := outcome.write(&text); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(object.Stages, func(o Outcome) bool { return o.Matches }) {
			text.WriteString("  No stage matches.\n")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (o Object) title() string {
	return strings.TrimSpace(o.Kind + " " + path.Join(o.Namespace, o.Name))
}

func (o Outcome) write(text *strings.Builder) error {
	if o.Matches {
		fmt.Fprintf(text, "  %s matches: %s\n", o.Name, o.summary())
		for _, action := range o.Actions {
			fmt.Fprintf(text, "    %s\n", action.summary())
			if action.Data == nil {
				continue
			}
			body, err := yaml.JSONToYAML(action.Data)
			if err != nil {
				return err
			}
			for line := range strings.Lines(string(body)) {
				text.WriteString("      " + line)
			}
		}
	}
	if o.Error != "" {
		fmt.Fprintf(text, "  %s fails: %s\n", o.Name, o.Error)
	} else if len(o.Actions) == 0 {
		text.WriteString("    do nothing\n")
	}
	return nil
}

func (m *Match) summary() string {
	weight := fmt.Sprintf("weight %d", m.Weight)
	if m.Weight == stage.InvalidWeight {
		weight = "invalid weight"
	}
	delay := "after " + seconds(m.MinDelaySeconds)
	if m.MaxDelaySeconds == 0 {
		delay = "at once"
	} else if m.MaxDelaySeconds > m.MinDelaySeconds {
		delay += " to " + seconds(m.MaxDelaySeconds)
	}
	return fmt.Sprintf("%s, chance %.4g%%, %s", weight, 100*m.Chance, delay)
}

func seconds(count float64) string {
	const maxSeconds = 9e9 // About all that a Duration holds.
	return time.Duration(min(count, maxSeconds) * float64(time.Second)).Round(time.Millisecond).String()
}

func (a Action) summary() string {
	if a.Verb == stage.Event {
		return fmt.Sprintf("event %s %s %q", a.Event.Type, a.Event.Reason, a.Event.Message)
	}
	summary := strings.TrimSpace(string(a.Verb) + " " + a.Subresource)
	if a.Type != "" && a.Type != string(a.Verb) {
		summary += " (" + a.Type + ")"
	}
	if a.User != "" {
		summary += " as " + a.User
	}
	if a.Unchanged {
		summary += ", which changes nothing"
	}
	return summary
}
