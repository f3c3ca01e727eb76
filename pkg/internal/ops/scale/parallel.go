package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/util/workqueue"
)

const (
	workers = 32
	// maxConsecutiveFailures is how many failures in a row stop the scale, as the rest would fail too.
	maxConsecutiveFailures = 2 * workers
	maxCausesShown         = 5
)

// outcome is the result of one write.
type outcome struct {
	name    string
	err     error
	skipped bool // Neither done nor failed.
}

// writeAll runs write(0) to write(count-1) in parallel, and calls advance(1) for
// each success, one call at a time. Its error has the counts and distinct causes.
func writeAll(ctx context.Context, count int, advance func(int), write func(i int) outcome) error {
	// Giving up starts no more writes, but lets those under way finish and be counted.
	starting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var (
		mu                                 sync.Mutex
		done, skipped, failed, consecutive int
		causes                             = map[string]int{}
	)
	workqueue.ParallelizeUntil(starting, workers, count, func(i int) {
		result := write(i)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case result.skipped:
			skipped++
		case result.err == nil:
			done, consecutive = done+1, 0
			advance(1)
		default:
			failed++
			causes[strings.ReplaceAll(result.err.Error(), result.name, "NAME")]++
			if consecutive++; consecutive >= maxConsecutiveFailures {
				giveUp()
			}
		}
	})
	if done+skipped == count {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("interrupted after %d of %d: %w", done, count, err)
	}
	summary := fmt.Sprintf("%d of %d failed, %d succeeded", failed, count, done)
	if left := count - done - failed; left > 0 {
		summary += fmt.Sprintf(", %d were left out", left)
	}
	return errors.New(summary + ":" + describeCauses(causes))
}

// describeCauses lists the commonest causes, one a line.
func describeCauses(counts map[string]int) string {
	causes := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	var lines []string
	for _, cause := range causes[:min(len(causes), maxCausesShown)] {
		lines = append(lines, fmt.Sprintf("%d x %s", counts[cause], cause))
	}
	if more := len(causes) - maxCausesShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more causes", more))
	}
	return "\n  " + strings.Join(lines, "\n  ")
}
