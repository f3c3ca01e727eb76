package download

import (
	"archive/tar"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestExtract(t *testing.T) {
	program := packed{name: "./d/bin/p", content: "new"}
	for name, tc := range map[string]struct {
		file, member string
		files        []packed
		cut          int
		err          string
	}{
		"tar.gz":           {file: "a.tar.gz", files: []packed{{name: "p/", kind: tar.TypeDir}, {name: "zip", content: "x"}, program}},
		"zip":              {file: "a.zip", files: []packed{{name: "p/"}, program}},
		"path upwards":     {file: "a.tar", files: []packed{{name: "../p", content: "new"}, {name: "../q", content: "x"}}},
		"hard link":        {file: "a.tgz", files: []packed{{name: "d/q", content: "new"}, {name: "d/p", link: "d/q", kind: tar.TypeLink}}},
		"symbolic link":    {file: "a.tgz", files: []packed{{name: "d/p", link: "../q", kind: tar.TypeSymlink}, {name: "q", content: "new"}}},
		"link to outside":  {file: "a.tgz", files: []packed{{name: "p", link: "../a.tgz", kind: tar.TypeSymlink}}, err: "not in the archive"},
		"link to itself":   {file: "a.tgz", files: []packed{{name: "p", link: "p", kind: tar.TypeSymlink}}, err: "leads to no file"},
		"ambiguous":        {file: "a.tgz", files: []packed{program, {name: "man/p", content: "x"}}, err: `both "d/bin/p" and "man/p"`},
		"chosen by path":   {file: "a.tgz", member: "bin/p", files: []packed{{name: "man/p", content: "x"}, program}},
		"cut short":        {file: "a.tgz", files: []packed{program}, cut: 4, err: "damaged"},
		"too many entries": {file: "a.tar", files: slices.Repeat([]packed{{name: "q"}}, MaxMembers+1), err: "limit of 50000 entries"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, content := t.TempDir(), pack(t, tc.file, tc.files...)
			archive := write(t, filepath.Join(dir, tc.file), content[:len(content)-tc.cut])
			to := filepath.Join(dir, "out")
			digest, err := extract(t.Context(), archive, cmp.Or(tc.member, "p"), to)
			if tc.err != "" {
				testutil.WantError(t, err, tc.err)
				return
			}
			testutil.NoError(t, err)
			wantProgram(t, to, "new")
			wantEntries(t, filepath.Dir(dir), 1)
			if digest != "sha256:"+sum("new") {
				t.Errorf("digest %s", digest)
			}
		})
	}
}

func TestExtractRefusesAHugeMemberUnread(t *testing.T) {
	var header strings.Builder
	testutil.NoError(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "p", Size: MaxFileSize + 1}))
	dir := t.TempDir()
	_, err := extract(t.Context(), write(t, filepath.Join(dir, "a.tar"), header.String()), "p", filepath.Join(dir, "out"))
	testutil.WantError(t, err, "limit of 1024 MiB")
}
