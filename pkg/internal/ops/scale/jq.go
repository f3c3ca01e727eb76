package scale

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/itchyny/gojq"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// Limits on one --param.
const (
	paramTimeout  = 5 * time.Second
	maxParamSize  = 1 << 20
	maxParamDepth = 100
)

// applyParams passes the JSON defaults through each jq program in turn.
func applyParams(ctx context.Context, defaults string, programs []string, timeout time.Duration) ([]byte, error) {
	value, err := decodeJSON([]byte(defaults))
	if err != nil {
		return nil, fmt.Errorf("default parameters: %w", err)
	}
	for _, program := range programs {
		if value, err = applyParam(ctx, program, value, timeout); err != nil {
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

func applyParam(ctx context.Context, program string, input any, timeout time.Duration) (any, error) {
	results, err := expression.EvalJQ(ctx, program, input, 2, timeout)
	switch {
	case errors.As(err, new(expression.CompileError)):
		return nil, fmt.Errorf(`%w; write a jq program, with strings in double quotes, such as '.allocatable.cpu="4000m"'`, err)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("%.500s", err.Error())
	}
	if len(results) != 1 || results[0] == nil {
		return nil, errors.New("it must give exactly one result that is not null, as an assignment does; join several with |")
	}
	if !budget.Fits(results[0], maxParamSize, maxParamDepth) {
		return nil, fmt.Errorf("its result is past the limit of %d MiB or %d levels", maxParamSize>>20, maxParamDepth)
	}
	return results[0], nil
}
