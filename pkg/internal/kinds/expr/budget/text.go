package budget

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	patternBytes = 64 << 10
	// patternSize bounds the instructions of a compiled pattern times its groups, which is what matching takes.
	patternSize = 200_000
	// matchItems is what a match, or one of its groups, counts for: jq makes an object of each.
	matchItems = 8
)

var errPattern = fmt.Errorf("its regular expression is past the limit of %d KiB, or of %d instructions", patternBytes>>10, patternSize)

// CheckPieces refuses to split text into more pieces than a value may have.
func CheckPieces(text, separator string) error {
	if len(text) < ValueItems {
		return nil
	}
	return CheckBytes(float64(strings.Count(text, separator)) * ItemBytes)
}

// CheckJSON refuses to decode text that could have more items than a value may.
func CheckJSON(text string) error {
	if len(text) < ValueItems/2 {
		return nil
	}
	return CheckBytes(float64(strings.Count(text, ",")+strings.Count(text, "[")+matchItems*strings.Count(text, "{")) * ItemBytes)
}

// CheckPattern refuses a regular expression that is too large once its repetitions are written out.
// It passes one that does not parse, for the caller's own error.
func CheckPattern(pattern string) error {
	if len(pattern) > patternBytes {
		return errPattern
	}
	if len(pattern) < 256 && !strings.Contains(pattern, "{") {
		return nil
	}
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil && instructions(parsed)*float64(parsed.MaxCap()+1) > patternSize {
		return errPattern
	}
	return nil
}

func instructions(pattern *syntax.Regexp) float64 {
	count := 1.0
	if pattern.Op == syntax.OpLiteral {
		count = float64(len(pattern.Rune))
	}
	for _, part := range pattern.Sub {
		count += instructions(part)
	}
	return count * float64(max(1, pattern.Min, pattern.Max))
}

// CheckMatches refuses to list or replace all matches of a pattern, if that would be too large a value.
// Each match adds so many bytes of text.
func CheckMatches(pattern, text string, added int) error {
	if err := CheckPattern(pattern); err != nil {
		return err
	}
	limit := ValueBytes / (added + (strings.Count(pattern, "(")+1)*matchItems*ItemBytes)
	if len(text) < limit {
		return nil
	}
	if compiled, err := regexp.Compile(pattern); err == nil && len(compiled.FindAllStringIndex(text, limit+1)) > limit {
		return ErrSize
	}
	return nil
}
