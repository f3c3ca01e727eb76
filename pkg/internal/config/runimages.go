package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/imagepattern"
)

// SplitRunImage splits an item of runImages, which is PATTERN or PATTERN=SOURCE.
func SplitRunImage(text string) (pattern, source string) {
	pattern, source, _ = strings.Cut(text, "=")
	return pattern, source
}

func checkRunImage(text string) error {
	pattern, source := SplitRunImage(text)
	_, err := imagepattern.Compile(pattern)
	switch {
	case err != nil || pattern == "" || strings.ContainsFunc(pattern, unicode.IsSpace) || strings.ContainsAny(pattern, `'"?[]{}\#`):
		return fmt.Errorf("want PATTERN or PATTERN=SOURCE, where PATTERN is an image in which * stands for any text, found the pattern %q", pattern)
	case strings.Contains(pattern, ","):
		return fmt.Errorf("%q has a comma; repeat the flag for each pattern", pattern)
	case strings.ContainsAny(pattern[:1], "./~"):
		return fmt.Errorf("%s is a path, and matches no image; write PATTERN=%[1]s, as in '*/manager:*=%[1]s'", pattern)
	case source == "" && pattern != text:
		return fmt.Errorf("%q has no source after the =; name one, or leave out the = to run the image itself", text)
	}
	return nil
}

func checkMaxRunningPods(text string) error {
	if text == "0" {
		return errors.New("want at least 1; to run no pod, leave out --run-image")
	}
	return nil
}
