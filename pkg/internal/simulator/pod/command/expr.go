package command

import (
	"fmt"
	"io"
	"slices"
	"strconv"
)

// expr follows the arithmetic and the comparisons of integers that portable
// scripts use it for. Its string operators cannot be followed.
func expr(args []string, stdout io.Writer) (uint8, error) {
	value, err := evaluate(args)
	if err != nil {
		return 0, err
	}
	_, err = fmt.Fprintln(stdout, value)
	if value == 0 {
		return 1, err
	}
	return 0, err
}

// maxExprWords keeps the recursion shallow.
const maxExprWords = 99

// evaluate splits at the last operator of the lowest precedence.
func evaluate(words []string) (int64, error) {
	if len(words) == 1 {
		// Operands of 32 bits cannot overflow in one operation.
		if value, err := strconv.ParseInt(words[0], 10, 32); err == nil {
			return value, nil
		}
	}
	for _, level := range [][]string{{"=", "!=", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "/", "%"}} {
		for at := len(words) - 2; at > 0 && len(words) <= maxExprWords; at -= 2 {
			if !slices.Contains(level, words[at]) {
				continue
			}
			left, err := evaluate(words[:at])
			if err != nil {
				return 0, err
			}
			right, err := evaluate(words[at+1:])
			if err != nil {
				return 0, err
			}
			return operate(left, words[at], right)
		}
	}
	return 0, errUnsupported
}

func operate(left int64, operator string, right int64) (int64, error) {
	if int64(int32(left)) != left || int64(int32(right)) != right || (right == 0 && (operator == "/" || operator == "%")) {
		return 0, errUnsupported
	}
	switch operator {
	case "+":
		return left + right, nil
	case "-":
		return left - right, nil
	case "*":
		return left * right, nil
	case "/":
		return left / right, nil
	case "%":
		return left % right, nil
	}
	if map[string]bool{"=": left == right, "!=": left != right, "<": left < right, "<=": left <= right, ">": left > right, ">=": left >= right}[operator] {
		return 1, nil
	}
	return 0, nil
}
