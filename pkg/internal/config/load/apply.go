package load

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// resolveApply makes the paths of --apply absolute, and gives each chart its release name.
func (l *overridden) resolveApply() {
	releases := map[string]bool{}
	for index, text := range l.Options.Apply {
		resolved, err := l.applyItem(text, releases)
		if err != nil {
			l.Fail(l.Origin("apply"), err)
		}
		l.Options.Apply[index] = resolved
	}
}

func (l *overridden) applyItem(text string, releases map[string]bool) (string, error) {
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome {
		home, err := l.Absolute("~")
		if err != nil {
			return "", err
		}
		text = home + "/" + rest
	}
	chart, err := config.ParseChart(text)
	if err != nil {
		return "", err
	}
	if chart == nil {
		return l.PathOrURL(text)
	}
	if err := l.resolveChart(chart); err != nil {
		return "", err
	}
	release := chart.ReleaseNamespace() + "/" + chart.Name
	if releases[release] {
		return "", fmt.Errorf("two charts have the release name %s in the namespace %s; give one of them another name=", chart.Name, chart.ReleaseNamespace())
	}
	releases[release] = true
	return chart.String(), nil
}

func (l *overridden) resolveChart(chart *config.Chart) (err error) {
	name := nameInReference(chart.Source)
	if chart.IsLocal() {
		if chart.Source, err = l.Absolute(chart.Source); err != nil {
			return err
		}
		info, err := os.Stat(chart.Source)
		if err != nil {
			return fmt.Errorf("%s: %w; check the chart's path, or add repo=URL for a chart of a repository", chart.Source, errors.Unwrap(err))
		}
		if info.IsDir() {
			if name, err = nameInDirectory(chart.Source); err != nil {
				return err
			}
		}
	}
	chart.Name = cmp.Or(chart.Name, name)
	for index, file := range chart.Values {
		if chart.Values[index], err = l.ExistingFile(file); err != nil {
			return fmt.Errorf("the chart's values: %w", err)
		}
	}
	if chart.IsLocal() && strings.Contains(chart.Source+strings.Join(chart.Values, ""), ",") {
		return fmt.Errorf("the full path of the chart %s, or of its values, has a comma; use a link that has none", chart.Source)
	}
	// The default name may be no valid one.
	_, err = config.ParseChart(chart.String())
	return err
}

// nameInReference drops a tag, a digest, or the version and ending of an archive, as in app-1.2.3.tgz.
func nameInReference(source string) string {
	source, _, _ = strings.Cut(source, "?")
	return regexp.MustCompile(`[:@].*|(-v?\d+\.\d+.*)?\.(tgz|tar\.gz)$`).ReplaceAllString(path.Base(source), "")
}

func nameInDirectory(dir string) (string, error) {
	file := filepath.Join(dir, "Chart.yaml")
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("only a Helm chart takes settings after a comma: %w", err)
	}
	var metadata struct {
		Name string `json:"name"`
	}
	if err := yaml.Unmarshal(content, &metadata); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if metadata.Name == "" {
		return "", fmt.Errorf("%s has no name; add one", file)
	}
	return metadata.Name, nil
}
