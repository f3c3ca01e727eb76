package daemonapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
)

// Client calls one cluster's daemon.
type Client struct {
	Info
	http *http.Client
}

// Dial reads how to reach the daemon; it does not connect yet. The error is
// fs.ErrNotExist when no daemon has published its address.
func Dial(dir workdir.Dir) (*Client, error) {
	data, err := os.ReadFile(dir.DaemonInfo())
	if err != nil {
		return nil, err
	}
	client := &Client{}
	if err := json.Unmarshal(data, &client.Info); err != nil {
		return nil, fmt.Errorf("read %s: %w", dir.DaemonInfo(), err)
	}
	tlsConfig, err := pki.Dir(dir.PKI()).MutualTLS(pki.Internal, pki.InternalCA)
	if err != nil {
		return nil, err
	}
	client.http = &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}}
	return client, nil
}

// KeepAlive has the calls that follow reuse their connections, until closeIdle is called.
func (c *Client) KeepAlive() (closeIdle func()) {
	c.http.Transport.(*http.Transport).DisableKeepAlives = false
	return c.http.CloseIdleConnections
}

// Status checks every component.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, StatusRoute)
}

// PodTimes returns the simulator's timestamps of pods.
func (c *Client) PodTimes(ctx context.Context) (PodTimes, error) {
	return call[PodTimes](ctx, c, http.MethodGet, PodTimesRoute)
}

// History returns what has happened in the cluster up to now.
func (c *Client) History(ctx context.Context) (history.Summary, error) {
	return call[history.Summary](ctx, c, http.MethodGet, HistoryRoute)
}

// Listeners returns a component's ports. It fails if the component is not running.
func (c *Client) Listeners(ctx context.Context, component string) (Listeners, error) {
	return call[Listeners](ctx, c, http.MethodGet, ListenersRoute+url.PathEscape(component))
}

// WaitReady returns once the daemon has started all that it was to start.
func (c *Client) WaitReady(ctx context.Context) error {
	_, err := call[Result](ctx, c, http.MethodGet, ReadyRoute)
	return err
}

// StartAll starts the components that are stopped, and waits until they are healthy.
func (c *Client) StartAll(ctx context.Context) error {
	_, err := call[Result](ctx, c, http.MethodPost, StartRoute)
	return err
}

// Do acts on one component, and waits until it is healthy or gone.
func (c *Client) Do(ctx context.Context, action Action, component string) (Result, error) {
	return call[Result](ctx, c, http.MethodPost, ComponentRoute+url.PathEscape(component)+"/"+string(action))
}

// CPUProfile samples the daemon for that long.
func (c *Client) CPUProfile(ctx context.Context, length time.Duration) ([]byte, error) {
	return c.fetch(ctx, http.MethodGet, CPUProfileRoute+"?"+url.Values{"duration": {length.String()}}.Encode())
}

// HeapProfile describes the daemon's heap after a garbage collection.
func (c *Client) HeapProfile(ctx context.Context) ([]byte, error) {
	return c.fetch(ctx, http.MethodGet, HeapProfileRoute)
}

func call[Answer Status | Result | PodTimes | Listeners | Clock | history.Summary](ctx context.Context, c *Client, method, route string) (Answer, error) {
	var answer Answer
	body, err := c.fetch(ctx, method, route)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}

// ErrUnreachable is wrapped by the error of a call that the daemon did not answer.
var ErrUnreachable = errors.New("reach the cluster's daemon")

func (c *Client) fetch(ctx context.Context, method, route string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+c.Address+route, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
		return nil, errors.New(strings.TrimSpace(string(text)))
	}
	return io.ReadAll(response.Body)
}
