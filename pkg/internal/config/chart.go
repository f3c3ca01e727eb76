package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/api/konfig"
)

// Chart is an item of --apply that names a Helm chart: CHART[,KEY=VALUE]...
type Chart struct {
	// Source is a directory, an archive, a URL, or with Repo a chart's name.
	Source                         string
	Name, Namespace, Version, Repo string
	// Values are files, and Set and SetString are as Helm's flags of those names take them.
	Values, Set, SetString []string
}

const (
	chartKeys      = "name, namespace, values, set, set-string, version and repo"
	chartExample   = "./chart,name=app,namespace=test,values=test.yaml,set=replicas=2"
	maxReleaseName = 53
)

// ParseChart returns nil for an item of --apply that names manifests. A path that exists is never split at its commas.
func ParseChart(text string) (*Chart, error) {
	source, settings, hasSettings := strings.Cut(text, ",")
	_, statErr := os.Stat(text)
	switch {
	case statErr != nil && regexp.MustCompile(` (-[nf] |--[a-z])`).MatchString(source):
		return nil, fmt.Errorf("a chart takes its settings after commas, and not as Helm's flags: write %s", chartExample)
	case statErr == nil, !hasSettings, !strings.Contains(settings, "=") && !isChart(source):
		if isChart(text) {
			return &Chart{Source: text}, nil
		}
		return nil, nil
	}
	chart := &Chart{Source: source}
	for _, setting := range splitSettings(settings) {
		if err := chart.set(setting); err != nil {
			return nil, err
		}
	}
	return chart, chart.check()
}

// isChart is false for a directory that also holds a kustomization, which may be what installs the chart.
func isChart(source string) bool {
	if strings.HasPrefix(source, "oci://") || isChartArchive(source) {
		return true
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(source, name)); err == nil {
			return false
		}
	}
	_, err := os.Stat(filepath.Join(source, "Chart.yaml"))
	return err == nil
}

func isChartArchive(source string) bool {
	if strings.Contains(source, "://") {
		source, _, _ = strings.Cut(source, "?")
	} else if info, err := os.Stat(source); err == nil && info.IsDir() {
		return false
	}
	return strings.HasSuffix(source, ".tgz") || strings.HasSuffix(source, ".tar.gz")
}

// splitSettings splits at commas, except those that Helm's --set keeps in a value: after a backslash, and in a {list}.
func splitSettings(text string) []string {
	var settings []string
	start, inList := 0, false
	for index := 0; index < len(text); index++ {
		switch {
		case text[index] == '\\':
			index++
		case strings.HasPrefix(text[index:], "={"):
			inList = true
		case text[index] == '}':
			inList = false
		case text[index] == ',' && !inList:
			settings, start = append(settings, text[start:index]), index+1
		}
	}
	return append(settings, text[start:])
}

// set leaves values out of its errors, as they may be secrets.
func (c *Chart) set(setting string) error {
	key, value, _ := strings.Cut(setting, "=")
	single := map[string]*string{"name": &c.Name, "namespace": &c.Namespace, "version": &c.Version, "repo": &c.Repo}[key]
	list := map[string]*[]string{"values": &c.Values, "set": &c.Set, "set-string": &c.SetString}[key]
	switch {
	case single == nil && list == nil:
		return fmt.Errorf("a chart has no setting %q; it has %s, and each value needs its own set=, as in %s", key, chartKeys, chartExample)
	case value == "":
		return fmt.Errorf("the chart's setting %s is empty; write %[1]s=VALUE, or leave it out", key)
	case strings.HasPrefix(key, "set") && !strings.Contains(value, "="):
		return fmt.Errorf("want %s=KEY=VALUE, as in %[1]s=replicas=2", key)
	case list != nil:
		*list = append(*list, value)
	case *single != "":
		return fmt.Errorf("the chart's setting %s is given twice; remove one", key)
	default:
		*single = value
	}
	return nil
}

func (c *Chart) check() error {
	switch {
	case c.Source == "" || strings.HasPrefix(c.Source, "-"):
		return fmt.Errorf("the chart comes first, as in %s", chartExample)
	case c.Name != "" && (len(c.Name) > maxReleaseName || len(validation.IsDNS1123Subdomain(c.Name)) > 0):
		return fmt.Errorf("want a release name of at most %d lower-case letters, digits, dashes and dots, found %q", maxReleaseName, c.Name)
	case c.Namespace != "" && len(validation.IsDNS1123Label(c.Namespace)) > 0:
		return fmt.Errorf("want a namespace of at most 63 lower-case letters, digits and dashes, found %q", c.Namespace)
	case c.Version != "" && c.Repo == "" && !strings.HasPrefix(c.Source, "oci://"):
		return errors.New("version chooses among the charts of a registry or a repo; leave it out for a directory or an archive")
	}
	return nil
}

// IsLocal reports whether Source is a path.
func (c *Chart) IsLocal() bool { return c.Repo == "" && !strings.Contains(c.Source, "://") }

// ReleaseNamespace is Namespace, or its default.
func (c *Chart) ReleaseNamespace() string { return cmp.Or(c.Namespace, "default") }

// WithoutCredentials returns a copy whose URLs have no user and no query.
func (c *Chart) WithoutCredentials() *Chart {
	shown := *c
	for _, text := range []*string{&shown.Source, &shown.Repo} {
		if address, err := url.Parse(*text); err == nil && address.Host != "" {
			address.User, address.RawQuery = nil, ""
			*text = address.String()
		}
	}
	return &shown
}

// WithoutSecrets also replaces each value that is set, as it may be a password.
func (c *Chart) WithoutSecrets(replacement string) *Chart {
	shown := c.WithoutCredentials()
	for _, values := range []*[]string{&shown.Set, &shown.SetString} {
		*values = slices.Clone(*values)
		for index, text := range *values {
			key, _, _ := strings.Cut(text, "=")
			(*values)[index] = key + "=" + replacement
		}
	}
	return shown
}

// String returns the text that ParseChart reads.
func (c *Chart) String() string {
	text := c.Source
	add := func(key string, values ...string) {
		for _, value := range values {
			if value != "" {
				text += "," + key + "=" + value
			}
		}
	}
	add("name", c.Name)
	add("namespace", c.Namespace)
	add("version", c.Version)
	add("repo", c.Repo)
	add("values", c.Values...)
	add("set", c.Set...)
	add("set-string", c.SetString...)
	return text
}
