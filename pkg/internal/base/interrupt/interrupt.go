// Package interrupt turns the signals that stop a program into the end of a context, and sleeps no longer than that.
package interrupt

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// Context ends at the first SIGINT, SIGTERM or SIGHUP. The second ends the process.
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
