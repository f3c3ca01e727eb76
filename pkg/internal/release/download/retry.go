package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxAttempts     = 4
	firstRetryDelay = 500 * time.Millisecond
	// maxRetryAfter bounds the wait that a server may ask for.
	maxRetryAfter = 30 * time.Second
)

// transientError is a failure that another attempt may not have.
type transientError struct {
	error
	// retryAfter is the wait that the server asked for, or 0.
	retryAfter time.Duration
}

func (e transientError) Unwrap() error { return e.error }

// Transient marks an error as one after which Retry tries again.
func Transient(err error) error { return transientError{error: err} }

// Retry repeats attempt, with exponential backoff, while it fails with a Transient error.
func (c Cache) Retry(ctx context.Context, attempt func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.Multiplier = cmp.Or(c.RetryDelay, firstRetryDelay), 2
	var last error
	attempts := 0
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		attempts++
		last = attempt()
		switch transient, isTransient := errors.AsType[transientError](last); {
		case !isTransient:
			return struct{}{}, backoff.Permanent(last)
		case transient.retryAfter > 0:
			return struct{}{}, &backoff.RetryAfterError{Duration: transient.retryAfter}
		}
		return struct{}{}, last
	}, backoff.WithBackOff(delays), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(_ error, delay time.Duration) {
		if c.OnRetry != nil {
			c.OnRetry(last, delay)
		}
	}))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case attempts > 1:
		return fmt.Errorf("after %d attempts, %w", attempts, last)
	}
	return last
}

// responseError is transient for a timeout, a rate limit and a server error.
func responseError(response *http.Response) error {
	status := statusError(response.StatusCode)
	if status < http.StatusBadRequest || status.meansAbsent() {
		return status
	}
	header := response.Header.Get("Retry-After")
	var wait time.Duration
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return transientError{error: status, retryAfter: min(wait, maxRetryAfter)}
}

// isConnectionLost reports whether a request failed on a connection that had been made.
// An unknown host or a refused connection is not retried, so that being offline fails at once.
func isConnectionLost(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// responseBody marks each failed read as transient, unlike the errors of the disk that it is copied to.
type responseBody struct{ io.Reader }

func (b responseBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = Transient(err)
	}
	return n, err
}
