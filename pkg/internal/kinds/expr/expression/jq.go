// Package expression compiles and runs the jq and CEL programs in kwok's kinds.
// A compiled program may be run from many goroutines.
package expression

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"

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
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	code, err := CompileBounded(query)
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

// stepCounter bounds a run with no timer or goroutine: gojq calls Done before each instruction.
type stepCounter struct {
	context.Context
	budget budget.Budget
}

func (s *stepCounter) Done() <-chan struct{} {
	if s.budget.Step() == nil {
		return nil
	}
	done := make(chan struct{})
	close(done)
	return done
}

func (s *stepCounter) Err() error { return s.budget.Err() }
