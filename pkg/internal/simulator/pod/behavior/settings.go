package behavior

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Forever is a delay that never ends. It is short enough to add to a time.
const Forever = 100 * 365 * 24 * time.Hour

// delayRange is a range of delays.
type delayRange struct{ min, max time.Duration }

// settings are the values of one rule or of the annotations. Nil means unset.
type settings struct {
	startDelay, readinessDelay, runTime, shutdownTime                          *delayRange
	exitCode, failurePercent                                                   *int32
	exitReason, log                                                            *string
	imagePullFailure, neverReady, followCommands, checkReferences, probeTiming *bool
	cpu, memory                                                                *resource.Quantity
}

// overlay copies the fields that are set in other.
func (s *settings) overlay(other settings) {
	take(&s.startDelay, other.startDelay)
	take(&s.readinessDelay, other.readinessDelay)
	take(&s.runTime, other.runTime)
	take(&s.shutdownTime, other.shutdownTime)
	if other.exitCode != nil || other.exitReason != nil {
		s.exitCode, s.exitReason = other.exitCode, other.exitReason // The two describe one exit.
	}
	take(&s.failurePercent, other.failurePercent)
	take(&s.log, other.log)
	take(&s.imagePullFailure, other.imagePullFailure)
	take(&s.neverReady, other.neverReady)
	take(&s.followCommands, other.followCommands)
	take(&s.checkReferences, other.checkReferences)
	take(&s.probeTiming, other.probeTiming)
	take(&s.cpu, other.cpu)
	take(&s.memory, other.memory)
}

func take[T any](into **T, value *T) {
	if value != nil {
		*into = value
	}
}

// forHelpers drops the pod-wide settings that apply only to regular containers.
// An init container that ran as long as the pod would keep it from starting.
func (s settings) forHelpers() settings {
	s.startDelay, s.runTime, s.exitCode, s.exitReason = nil, nil, nil, nil
	return s
}

// set reads the value of the annotation with the given name. A bad one changes nothing.
func (s *settings) set(name, text string) error {
	switch name {
	case "start-delay":
		return read(&s.startDelay, text, parseDelay)
	case "readiness-delay":
		return read(&s.readinessDelay, text, parseDelay)
	case "run-time":
		return read(&s.runTime, text, parseDelay)
	case "shutdown-time":
		return read(&s.shutdownTime, text, parseDelay)
	case "exit-code":
		return read(&s.exitCode, text, parseUpTo(255))
	case "failure-percent":
		return read(&s.failurePercent, text, parseUpTo(100))
	case "exit-reason":
		return read(&s.exitReason, text, parseReason)
	case "image-pull-failure":
		return read(&s.imagePullFailure, text, strconv.ParseBool)
	case "never-ready":
		return read(&s.neverReady, text, strconv.ParseBool)
	case "follow-commands":
		return read(&s.followCommands, text, strconv.ParseBool)
	case "check-references":
		return read(&s.checkReferences, text, strconv.ParseBool)
	case "probe-timing":
		return read(&s.probeTiming, text, strconv.ParseBool)
	case "usage-cpu":
		return read(&s.cpu, text, parseQuantity)
	case "usage-memory":
		return read(&s.memory, text, parseQuantity)
	case "log":
		s.log = &text
		return nil
	}
	return errors.New("unknown setting; there are start-delay, readiness-delay, run-time, shutdown-time, exit-code, exit-reason, " +
		"image-pull-failure, never-ready, failure-percent, usage-cpu, usage-memory, log, follow-commands, check-references and probe-timing")
}

func read[T any](into **T, text string, parse func(string) (T, error)) error {
	value, err := parse(strings.TrimSpace(text))
	if errors.Is(err, strconv.ErrSyntax) {
		err = errors.New(`want "true" or "false"`)
	}
	if err != nil {
		return fmt.Errorf("%w, found %.64q", err, text)
	}
	*into = &value
	return nil
}

func parseDelay(text string) (delayRange, error) {
	if text == "forever" {
		return delayRange{Forever, Forever}, nil
	}
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		to = from
	}
	low, lowErr := time.ParseDuration(from)
	high, highErr := time.ParseDuration(to)
	if lowErr != nil || highErr != nil || low < 0 || high < low {
		return delayRange{}, errors.New(`want a duration such as 30s, a rising range such as 1s..5s or "forever"`)
	}
	return delayRange{min(low, Forever), min(high, Forever)}, nil
}

func parseUpTo(limit int64) func(string) (int32, error) {
	return func(text string) (int32, error) {
		value, err := strconv.ParseInt(text, 10, 32)
		if err != nil || value < 0 || value > limit {
			return 0, fmt.Errorf("want a whole number from 0 to %d", limit)
		}
		return int32(value), nil
	}
}

var (
	reasonPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,127}$`)
	// quantityPattern keeps out huge exponents, which take minutes to parse.
	quantityPattern = regexp.MustCompile(`^[0-9.]{1,40}([A-Za-z]{1,2}|[eE][-+]?[0-9]{1,2})?$`)
)

func parseReason(text string) (string, error) {
	if !reasonPattern.MatchString(text) {
		return "", errors.New("want one word such as OOMKilled")
	}
	return text, nil
}

// maxUsage keeps a usage within 64 bits in thousandths, as its readers count it.
const maxUsage = 1 << 50

func parseQuantity(text string) (resource.Quantity, error) {
	if quantityPattern.MatchString(text) {
		if quantity, err := resource.ParseQuantity(text); err == nil && quantity.CmpInt64(maxUsage) <= 0 {
			return quantity, nil
		}
	}
	return resource.Quantity{}, errors.New("want a quantity such as 250m or 64Mi, up to 1Pi")
}
