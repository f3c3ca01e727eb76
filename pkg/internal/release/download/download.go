package download

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"
)

// maxDigestFile is how much of a list of digests is read.
const maxDigestFile = 1 << 20

// statusError is an HTTP status other than 200.
type statusError int

func (s statusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
	switch s {
	case http.StatusNotFound:
		return text + "; check the version and the URL"
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + "; check the URL and any credentials in it"
	}
	return text
}

// meansAbsent is wider than 404: object stores answer 403 for a missing file, or for a signature made for another.
func (s statusError) meansAbsent() bool {
	return s >= 400 && s < 500 && s != http.StatusRequestTimeout && s != http.StatusTooManyRequests
}

// get hands the body to read, with its size or -1. After a transient failure it does so again, from the start.
func (c Cache) get(ctx context.Context, address *url.URL, read func(body io.Reader, size int64) error) error {
	return c.Retry(ctx, func() error { return c.getOnce(ctx, address, read) })
}

// getOnce fails if the server sends nothing for the stall timeout.
func (c Cache) getOnce(ctx context.Context, address *url.URL, read func(body io.Reader, size int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := cmp.Or(c.stallTimeout, StallTimeout)
	stalled := time.AfterFunc(timeout, func() {
		cancel(fmt.Errorf("the server sent nothing for %s; check the network and HTTPS_PROXY", timeout))
	})
	defer stalled.Stop()

	// A url.Error repeats the URL, with its user name and query.
	explain := func(err error) error {
		var withURL *url.Error
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		} else if errors.As(err, &withURL) {
			return withURL.Err
		}
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return explain(err)
	}
	// Otherwise a .tar.gz that is labelled as gzip-encoded would arrive unpacked.
	req.Header.Set("Accept-Encoding", "identity")
	response, err := cmp.Or(c.Client, http.DefaultClient).Do(req)
	if isConnectionLost(err) {
		return Transient(fmt.Errorf("the connection closed with no answer: %w", explain(err)))
	} else if err != nil {
		return explain(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return responseError(response)
	}
	stalled.Reset(timeout)
	body := &boundedReader{ctx: ctx, from: responseBody{response.Body}, limit: MaxFileSize, onRead: func(int64) { stalled.Reset(timeout) }}
	err = read(body, response.ContentLength)
	if err != nil && ctx.Err() != nil {
		// A transfer that stalls has lost its connection. If the caller's context ended, Retry stops.
		return Transient(context.Cause(ctx))
	}
	return err
}

// download saves the request's URL at path, and checks it against the published digest if there is one.
func (c Cache) download(ctx context.Context, q request, published, path string) (digest string, err error) {
	report := func(done, total int64) {
		if c.Progress != nil {
			c.Progress(q.fileName(), done, total)
		}
	}
	err = c.get(ctx, q.url, func(body io.Reader, size int64) error {
		// Checked after the request, so that a missing release gives a 404 and not this error.
		if published == "" && q.requireDigest {
			return fmt.Errorf("no SHA-256 digest is published at %s; add it to the mirror, or name the program by its URL to use it unchecked",
				redactURL(digestURLs(q.source)[0]))
		}
		if size > MaxFileSize {
			return tooLarge(MaxFileSize)
		}
		report(0, size)
		counted := &boundedReader{ctx: ctx, from: body, limit: MaxFileSize, onRead: func(done int64) { report(done, size) }}
		// An earlier attempt may have left a part.
		err := os.RemoveAll(path)
		if err != nil {
			return err
		}
		switch digest, err = writeFile(path, 0o644, counted); {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return Transient(fmt.Errorf("the connection closed after %d bytes", counted.done))
		case err != nil:
			return err
		case counted.done == 0:
			return errors.New("the file is empty; check the URL")
		case size < 0:
			report(counted.done, counted.done)
		}
		return nil
	})
	if err == nil && published != "" && digest != published {
		err = fmt.Errorf("its digest is %s, but the published digest is %s; the file is damaged or was replaced, so try again or use another mirror", digest, published)
	}
	return digest, err
}

// digestURLs lists where the digest may be: etcd has one list for a release's archives, Kubernetes a file for each file.
func digestURLs(s source) []*url.URL {
	own := *s.url
	own.Path, own.RawPath = s.url.Path+".sha256", s.url.EscapedPath()+".sha256"
	if s.member == "" {
		return []*url.URL{&own}
	}
	sums := "SHA256SUMS"
	if strings.HasPrefix(s.fileName(), "prometheus-") {
		sums = "sha256sums.txt"
	}
	list := s.url.ResolveReference(&url.URL{Path: sums, RawQuery: s.url.RawQuery})
	return []*url.URL{list, &own}
}

// publishedDigest returns "" if the server has none.
func (c Cache) publishedDigest(ctx context.Context, s source) (string, error) {
	for _, address := range digestURLs(s) {
		var text []byte
		err := c.get(ctx, address, func(body io.Reader, _ int64) (err error) {
			text, err = io.ReadAll(io.LimitReader(body, maxDigestFile))
			return err
		})
		var status statusError
		if errors.As(err, &status) && status.meansAbsent() {
			continue
		} else if err != nil {
			return "", err
		}
		name := s.fileName()
		if strings.HasSuffix(address.Path, ".sha256") {
			name = ""
		}
		if digest := findDigest(string(text), name); digest != "" {
			return digest, nil
		}
	}
	return "", nil
}

// findDigest reads the output of sha256sum. With no name, it takes the first digest.
func findDigest(text, name string) string {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		digits, file, _ := strings.Cut(strings.Join(strings.Fields(line), " "), " ")
		sum, err := hex.DecodeString(digits)
		if err == nil && len(sum) == 32 && (name == "" || path.Base(strings.TrimPrefix(file, "*")) == name) {
			return fmt.Sprintf("sha256:%x", sum)
		}
	}
	return ""
}
