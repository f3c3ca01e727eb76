package download

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// source is a parsed reference: a URL or a local file, and the member to take if that is an archive.
type source struct {
	url    *url.URL
	local  string
	member string
}

func parse(reference string) (source, error) {
	if !strings.Contains(reference, "://") {
		return parseLocal(reference)
	}
	address, member, _ := strings.Cut(reference, "#")
	// The parser's error would repeat the credentials.
	parsed, err := url.Parse(address)
	if err != nil || strings.Trim(parsed.Hostname(), ".") == "" || strings.Contains(member, "@") {
		return source{}, errors.New("not a valid URL; want http(s)://HOST/PATH or a local path, and percent-encode any special character in a password")
	}
	s := source{url: parsed, member: member}
	if parsed.Scheme != "http" && parsed.Scheme != "https" {
		return source{}, fmt.Errorf("%s: want an http or https URL, or a local path", s.origin())
	}
	if strings.HasSuffix(parsed.Path, "/") || s.fileName() == "/" {
		return source{}, fmt.Errorf("%s names a directory; add the program's name", s.origin())
	}
	return s, s.checkMember()
}

func parseLocal(reference string) (source, error) {
	if reference == "" {
		return source{}, errors.New("the path of the program is empty")
	}
	s := source{local: reference}
	// A # may also be part of a file's name.
	if i := strings.LastIndex(reference, "#"); i >= 0 && isArchive(reference[:i]) {
		if _, err := os.Stat(reference); err != nil {
			s = source{local: reference[:i], member: reference[i+1:]}
		}
	}
	return s, s.checkMember()
}

func (s source) checkMember() error {
	switch archive := isArchive(s.fileName()); {
	case archive && s.member == "":
		return fmt.Errorf("%s is an archive; name the program in it, as in %[1]s#NAME", s.origin())
	case !archive && s.member != "":
		return fmt.Errorf("%s: only a .tar.gz, .tgz, .tar or .zip archive takes #NAME", s.origin())
	case archive && (!filepath.IsLocal(s.member) || path.Clean(s.member) != s.member || s.member == "."):
		return fmt.Errorf("%s: want the name of a file in the archive after the #, found %q", s.origin(), s.member)
	}
	return nil
}

func isArchive(name string) bool {
	return slices.ContainsFunc([]string{".tar.gz", ".tgz", ".tar", ".zip"}, func(suffix string) bool {
		return strings.HasSuffix(name, suffix)
	})
}

// fileName is the base name of the download or the local file.
func (s source) fileName() string {
	if s.url == nil {
		return filepath.Base(s.local)
	}
	return path.Base(path.Clean("/" + s.url.Path))
}

// origin names the download or the local file in messages.
func (s source) origin() string {
	if s.url == nil {
		return s.local
	}
	return redactURL(s.url)
}

func (s source) String() string {
	if s.member == "" {
		return s.origin()
	}
	return s.origin() + "#" + s.member
}

func redactURL(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// Redact returns the reference as it may be shown: without a URL's credentials and query.
func Redact(reference string) string {
	if !strings.Contains(reference, "://") {
		return reference
	}
	s, _ := parse(reference)
	if s.url == nil {
		return "(not a valid URL)"
	}
	return s.String()
}

// downloadPath is where the cache in dir keeps what the URL serves.
func (s source) downloadPath(dir string) string {
	parent, name := path.Split(path.Clean("/" + s.url.Path))
	if s.url.RawQuery != "" {
		// A query may choose the file, and may be a secret.
		parent += "query-" + shortHash(s.url.RawQuery)
	}
	return filepath.Join(dir, s.url.Scheme, s.url.Host, parent, name)
}

// programPath is where the program is once fetched. It keeps its base name, as some programs act on that.
func (s source) programPath(dir string) (string, error) {
	switch {
	case s.url == nil && s.member == "":
		return s.local, nil
	case s.url == nil:
		absolute, err := filepath.Abs(s.local)
		return filepath.Join(dir, "local", shortHash(absolute), s.member), err
	case s.member == "":
		return s.downloadPath(dir), nil
	}
	return filepath.Join(s.downloadPath(dir)+".members", s.member), nil
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
