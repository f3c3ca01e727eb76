// Package interrupt cancels a context on a termination signal, and has a sleep that a context can cancel.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// Context is cancelled by the first SIGINT, SIGTERM or SIGHUP. A second signal exits the process.
func Context() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		<-signals
		os.Exit(1)
	}()
	return ctx
}
