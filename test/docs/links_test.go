// Package docs checks the repository's Markdown files.
package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`(?:\]\(|\bsrc=")([^)"\s]+)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolve(t *testing.T) {
	for _, broken := range brokenLinks(t, os.DirFS("../..")) {
		t.Errorf("broken link in %s", broken)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"docs/b.md": {Data: []byte("# The `b` page: one\n## Twice\n## Twice\n```\n# comment\n[x](in-code.md)\n```\n[up](../a.md) [self](#twice-1)\n")},
		"a.md": {Data: []byte("[ok](docs/b.md#the-b-page-one) [dir](docs) [web](https://example.test/x) `[x](in-span.md)`\n" +
			`[file](b.md) [anchor](docs/b.md#comment) [self](#twice) <img src="a.png">`)},
	}
	want := []string{"a.md: b.md", "a.md: docs/b.md#comment", "a.md: #twice", "a.md: a.png"}
	if diff := cmp.Diff(want, brokenLinks(t, files)); diff != "" {
		t.Error(diff)
	}
}

// brokenLinks returns "PAGE: LINK" for each relative link whose file or heading is missing.
func brokenLinks(t *testing.T, files fs.FS) []string {
	t.Helper()
	var broken []string
	testutil.NoError(t, fs.WalkDir(files, ".", func(page string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist"}, page):
			return fs.SkipDir
		case path.Ext(page) != ".md":
			return nil
		}
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, files, page), ""), -1) {
			if !strings.Contains(match[1], ":") && !resolves(t, files, page, match[1]) {
				broken = append(broken, page+": "+match[1])
			}
		}
		return nil
	}))
	return broken
}

func resolves(t *testing.T, files fs.FS, page, target string) bool {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if _, err := fs.Stat(files, page); err != nil {
		return false
	}
	return anchor == "" || slices.Contains(anchors(prose(t, files, page)), anchor)
}

// prose returns a page without its code blocks.
func prose(t *testing.T, files fs.FS, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(string(testutil.Must(fs.ReadFile(files, page))(t)), "")
}

// anchors returns the anchors that GitHub gives to the headings.
func anchors(text string) []string {
	var all []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		all = append(all, anchor)
	}
	return all
}
