package stage

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// InvalidWeight is the weight of a stage whose weightFrom gives an invalid value. It loses even to 0.
const InvalidWeight = -1

// valueSource has at most one program.
type valueSource struct {
	field string
	cel   *expression.CEL
	jq    *expression.JQ
}

func (c *compiler) valueSource(field string, source *v1alpha1.ValueSource, results ...*cel.Type) valueSource {
	compiled := valueSource{field: field}
	switch {
	case source == nil:
	case source.CEL != nil:
		results = append(results, cel.IntType, cel.UintType, cel.DoubleType, cel.DurationType)
		compiled.cel = c.cel(field+".cel.expression", source.CEL.Expression, results...)
	case source.JQ != nil:
		compiled.jq = c.jq(field+".jq.expression", source.JQ.Expression)
	case source.ExpressionFrom != "":
		compiled.jq = c.jq(field+".expressionFrom", source.ExpressionFrom)
	}
	return compiled
}

// firstResult is nil if there is no jq program or no result.
func (v valueSource) firstResult(object *Object) (any, error) {
	if v.jq == nil {
		return nil, nil
	}
	results, err := runJQ(v.jq, object)
	if len(results) == 0 {
		return nil, err
	}
	return results[0], nil
}

type weight struct {
	static int64
	from   valueSource
}

func (c *compiler) weight(spec v1alpha1.StageSpec) weight {
	if spec.Weight < 0 {
		c.check("spec.weight", errors.New("it is negative; use 0 or more"))
	}
	return weight{spec.Weight, c.valueSource("spec.weightFrom", spec.WeightFrom, cel.BoolType)}
}

// Weight returns the stage's weight for an object, or InvalidWeight.
func (s *Stage) Weight(object *Object) (int64, error) {
	weight, err := s.weight.of(object)
	if err != nil {
		return InvalidWeight, fmt.Errorf("%s: %w", s.weight.from.field, err)
	}
	return max(weight, InvalidWeight), nil
}

func (w weight) of(object *Object) (int64, error) {
	if w.from.cel != nil {
		result, err := w.from.cel.Eval(object.variables)
		if err != nil {
			return 0, err
		}
		number, err := expression.Number(result)
		return truncate(number), err
	}
	result, err := w.from.firstResult(object)
	switch result := result.(type) {
	case string:
		if parsed, err := strconv.ParseInt(result, 0, 64); err == nil {
			return parsed, nil
		}
		return InvalidWeight, nil
	case json.Number, int, float64, *big.Int:
		// A number out of range comes back as an infinity, which truncate handles.
		number, _ := strconv.ParseFloat(fmt.Sprint(result), 64)
		return truncate(number), nil
	}
	return w.static, err
}

// truncate clamps the number first, as converting an out-of-range float differs between processors.
func truncate(number float64) int64 {
	if math.IsNaN(number) {
		return -1
	}
	return int64(min(max(number, -1), 1<<62))
}

type delay struct{ base, bound duration }

type duration struct {
	milliseconds *int64
	from         valueSource
}

func (c *compiler) delay(source *v1alpha1.Delay) delay {
	if source == nil {
		return delay{}
	}
	return delay{
		duration{source.DurationMilliseconds, c.valueSource("spec.delay.durationFrom", source.DurationFrom, cel.StringType, cel.TimestampType)},
		duration{source.JitterDurationMilliseconds, c.valueSource("spec.delay.jitterDurationFrom", source.JitterDurationFrom, cel.StringType, cel.TimestampType)},
	}
}

// errBlank is empty text from jq, which switches off the delay or its bound.
var errBlank = errors.New("blank duration")

// Delay returns the range that the stage's delay for an object is drawn from. With an error both ends are 0.
func (s *Stage) Delay(object *Object, now time.Time) (minDelay, maxDelay time.Duration, err error) {
	base, _, err := s.delay.base.of(object, now)
	if errors.Is(err, errBlank) {
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, fmt.Errorf("%s: %w", s.delay.base.from.field, err)
	}
	bound, bounded, err := s.delay.bound.of(object, now)
	if err != nil && !errors.Is(err, errBlank) {
		return 0, 0, fmt.Errorf("%s: %w", s.delay.bound.from.field, err)
	}
	if !bounded {
		bound = base
	}
	return max(min(base, bound), 0), max(bound, 0), nil
}

func (d duration) of(object *Object, now time.Time) (length time.Duration, given bool, err error) {
	if d.from.cel != nil {
		length, err = celDuration(d.from.cel, object, now)
		return length, err == nil, err
	}
	result, err := d.from.firstResult(object)
	if err != nil {
		return 0, false, err
	}
	if text, ok := result.(string); ok {
		if text == "" {
			return 0, false, errBlank
		}
		if length, err := parseDuration(text, now); err == nil {
			return length, true, nil
		}
	}
	if d.milliseconds == nil {
		return 0, false, nil
	}
	return time.Duration(min(max(*d.milliseconds, 0), math.MaxInt64/2/int64(time.Millisecond))) * time.Millisecond, true, nil
}

func celDuration(program *expression.CEL, object *Object, now time.Time) (time.Duration, error) {
	result, err := program.Eval(object.variables)
	if err != nil {
		return 0, err
	}
	switch result := result.(type) {
	case types.String:
		return parseDuration(string(result), now)
	case types.Timestamp:
		return result.Sub(now), nil
	}
	nanoseconds, err := expression.Number(result)
	return time.Duration(truncate(nanoseconds)), err
}

func parseDuration(text string, now time.Time) (time.Duration, error) {
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return at.Sub(now), nil
	}
	return time.ParseDuration(text)
}
