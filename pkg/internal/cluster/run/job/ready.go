package job

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
)

const readyInterval = 25 * time.Millisecond

// ReadyCheck is a TCP port or a URL that answers once a sidecar is ready.
type ReadyCheck struct {
	address string
	url     *url.URL // nil for a port
}

// ParseReadyCheck reads PORT, HOST:PORT, or an http or https URL.
func ParseReadyCheck(text string) (ReadyCheck, error) {
	malformed := errors.New("give a port from 1 to 65535, HOST:PORT, or a URL such as http://localhost:8081/readyz")
	if strings.Contains(text, "://") {
		parsed, err := url.Parse(text)
		if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.Port() != "" && !isPort(parsed.Port()) {
			return ReadyCheck{}, malformed
		}
		return ReadyCheck{url: parsed}, nil
	}
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil || !isPort(port) {
		return ReadyCheck{}, malformed
	}
	if host == "" {
		host = "localhost"
	}
	return ReadyCheck{address: net.JoinHostPort(host, port)}, nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

// String leaves out a URL's user and query, because errors go into files that may be published.
func (c ReadyCheck) String() string {
	if c.url == nil {
		return c.address
	}
	return (&url.URL{Scheme: c.url.Scheme, Host: c.url.Host, Path: c.url.Path}).String()
}

func (c ReadyCheck) probe(ctx context.Context) error {
	if c.url == nil {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", c.address)
		if err != nil {
			return err
		}
		return connection.Close()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url.String(), nil)
	if err != nil {
		return err
	}
	// Like a kubelet's probe, this takes no proxy and any certificate, as a webhook's is made for its Service.
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The wrapper quotes the whole URL.
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("it answers with status %d", response.StatusCode)
	}
	return nil
}

// requireNotReady keeps another program, such as an earlier copy of a sidecar, from passing for it.
func (j Job) requireNotReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, check := range j.Ready {
		if check.probe(ctx) == nil {
			return fmt.Errorf("--with-ready %s answers before any --with has started: stop the program that listens there, or use another port", check)
		}
	}
	return nil
}

// awaitReady returns when each check has passed, a sidecar has ended, the time is up, or ctx ends.
func (j Job) awaitReady(ctx context.Context, exited <-chan *sidecar) error {
	if len(j.Ready) == 0 {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, j.ReadyTimeout)
	defer cancel()
	outcome := make(chan error, 1)
	go func() {
		for _, check := range j.Ready {
			if err := process.WaitHealthy(waiting, readyInterval, check.probe); err != nil {
				outcome <- fmt.Errorf("--with-ready %s is not ready after %s (%w): check the address, or allow more time with --with-timeout", check, j.ReadyTimeout, err)
				return
			}
		}
		outcome <- nil
	}()
	select {
	case ended := <-exited:
		return j.earlyExit(ended, "before the command could start")
	case err := <-outcome:
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
}
