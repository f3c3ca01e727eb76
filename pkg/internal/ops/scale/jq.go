package scale

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/itchyny/gojq"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// Limits on one --param.
const (
	paramTimeLimit  = 5 * time.Second
	paramSizeLimit  = 1 << 20
	paramDepthLimit = 100
)

// applyParams passes the JSON defaults through each jq program in turn.
func applyParams(ctx context.Context, defaults string, programs []string, timeLimit time.Duration) ([]byte, error) {
	value, err := decodeJSON([]byte(defaults))
	if err != nil {
		return nil, fmt.Errorf("default parameters: %w", err)
	}
	for _, program := range programs {
		if value, err = evaluateBounded(ctx, program, value, timeLimit); err != nil {
			return nil, fmt.Errorf("--param '%.200s': %w", program, err)
		}
	}
	return gojq.Marshal(value)
}

// decodeJSON keeps numbers as they are written: a template would print a float of a million as 1e+06.
func decodeJSON(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// evaluateBounded watches the program from outside, since gojq has no memory limit
// and looks at its context only between steps, of which one can be long.
func evaluateBounded(ctx context.Context, program string, input any, timeLimit time.Duration) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("it ran past the limit of %s", timeLimit))
	defer cancel()
	ceiling := memoryInUse() + budget.Growth

	var output any
	finished := make(chan error, 1)
	go func() {
		var err error
		output, err = evaluate(ctx, program, input)
		finished <- err
	}()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case err := <-finished:
			if ctx.Err() == nil {
				return output, err
			}
		case <-ticker.C:
			if memoryInUse() > ceiling {
				return nil, fmt.Errorf("it needs more than the limit of %d MiB of memory", budget.Memory>>20)
			}
		}
	}
	return nil, context.Cause(ctx)
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

// evaluate runs a program. It has no environment, input or modules.
func evaluate(ctx context.Context, program string, input any) (any, error) {
	var code *gojq.Code
	query, err := gojq.Parse(program)
	if err == nil {
		code, err = expression.CompileBounded(query)
	}
	if err != nil {
		return nil, fmt.Errorf(`%w; write a jq program, with strings in double quotes, such as '.allocatable.cpu="4000m"'`, err)
	}
	var results []any
	for iter := code.RunWithContext(ctx, input); len(results) < 2; {
		result, ok := iter.Next()
		if !ok {
			break
		}
		if err, failed := result.(error); failed {
			return nil, fmt.Errorf("%.500s", err.Error())
		}
		results = append(results, result)
	}
	if len(results) != 1 || results[0] == nil {
		return nil, errors.New("it must give exactly one result that is not null, as an assignment does; join several with |")
	}
	if !budget.Fits(results[0], paramSizeLimit, paramDepthLimit) {
		return nil, fmt.Errorf("its result is past the limit of %d MiB or %d levels", paramSizeLimit>>20, paramDepthLimit)
	}
	return results[0], nil
}
