// Package expression compiles and runs the jq and CEL programs in kwok's kinds.
// A compiled program may be run from many goroutines.
package expression

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

	"cmp"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
)

const (
	maxSourceBytes = 64 << 10
	maxJQResults   = 10_000
)

// ErrLimit is in the error of a jq program that was stopped, as opposed to one that failed.
var ErrLimit = errors.New("the program was stopped")

// JQ is a compiled jq program. It has no environment, further input or modules.
type JQ struct{ code *gojq.Code }

// CompileJQ compiles a program.
func CompileJQ(source string) (*JQ, error) {
	if err := checkSource(source); err != nil {
		return nil, err
	}
	code, err := compileBounded(source)
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	return &JQ{code}, nil
}

func checkSource(source string) error {
	if len(source) > maxSourceBytes {
		return fmt.Errorf("the program is longer than the limit of %d KiB", maxSourceBytes>>10)
	}
	if strings.TrimSpace(source) == "" {
		return errors.New("the program is empty; write one")
	}
	return nil
}

// Run returns the results that are not null, or none and an error.
// The input is a value such as JSON returns, and is left unchanged.
func (q *JQ) Run(input any) ([]any, error) {
	steps := &stepCounter{Context: context.Background()}
	var results []any
	for iter := q.code.RunWithContext(steps, input); ; {
		result, more := iter.Next()
		if err := steps.Err(); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrLimit, err)
		}
		if !more {
			return results, nil
		}
		if err, failed := result.(error); failed {
			return nil, err
		}
		if result != nil {
			results = append(results, result)
		}
		if len(results) > maxJQResults {
			return nil, fmt.Errorf("%w: it gave more than the limit of %d results", ErrLimit, maxJQResults)
		}
	}
}

// CompileError is the error of EvalJQ for a program that does not compile.
type CompileError struct{ error }

// EvalJQ compiles and runs a program from the command line, and returns up to maxResults results, nulls included.
// It has the same memory limits as Run, but the caller's timeout replaces the limits on steps and time.
func EvalJQ(ctx context.Context, source string, input any, maxResults int, timeout time.Duration) ([]any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it ran past the limit of %s", timeout))
	defer cancel()
	var results []any
	run := func() error {
		code, err := compileBounded(source)
		if err != nil {
			return CompileError{err}
		}
		steps := &stepCounter{Context: ctx, budget: budget.Budget{MemoryOnly: true}}
		for iter := code.RunWithContext(steps, input); len(results) < maxResults; {
			result, more := iter.Next()
			if err, _ := result.(error); err != nil || !more {
				return cmp.Or(steps.Err(), err)
			}
			results = append(results, result)
		}
		return nil
	}
	// gojq checks its context only between steps, and one step can be long.
	finished := make(chan error, 1)
	go func() { finished <- run() }()
	select {
	case err := <-finished:
		if ctx.Err() == nil {
			return results, err
		}
	case <-ctx.Done():
	}
	return nil, context.Cause(ctx)
}

// stepCounter bounds a run with no timer or goroutine: gojq calls Done before each instruction.
type stepCounter struct {
	context.Context
	budget budget.Budget
}

func (s *stepCounter) Done() <-chan struct{} {
	if s.budget.Step() == nil {
		return s.Context.Done()
	}
	done := make(chan struct{})
	close(done)
	return done
}

func (s *stepCounter) Err() error { return cmp.Or(s.budget.Err(), s.Context.Err()) }
