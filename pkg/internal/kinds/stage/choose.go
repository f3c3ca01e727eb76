package stage

import (
	"errors"
	"fmt"
	"time"
)

// Choice is the stage that an object is in.
type Choice struct {
	// Stage is nil if none matches.
	Stage *Stage
	// Delay is the time until its actions are due. It is never negative.
	Delay time.Duration
}

// Choose picks one of the matching stages at random by weight, and then its delay. The stages must be of the object's kind, and
// random returns numbers in [0, 1). The choice is valid even with an error, which reports the expressions that failed: a stage
// whose selector or weight fails is skipped, and one whose delay fails has no delay.
func Choose(stages []*Stage, object *Object, now time.Time, random func() float64) (Choice, error) {
	var (
		matching []*Stage
		weights  []int64
		problems []error
	)
	for _, s := range stages {
		var weight int64
		matches, err := s.Matches(object)
		if matches {
			weight, err = s.Weight(object)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("stage %s: %w", s.Name, err))
		} else if matches {
			matching, weights = append(matching, s), append(weights, weight)
		}
	}
	if len(matching) == 0 {
		return Choice{}, errors.Join(problems...)
	}
	chosen := matching[draw(Chances(weights), random())]
	minDelay, maxDelay, err := chosen.Delay(object, now)
	if err != nil {
		problems = append(problems, fmt.Errorf("stage %s: %w", chosen.Name, err))
	}
	return Choice{chosen, minDelay + time.Duration(random()*float64(maxDelay-minDelay))}, errors.Join(problems...)
}

// Chances turns the weights of the matching stages into the probability that each is chosen.
func Chances(weights []int64) []float64 {
	highest := int64(InvalidWeight)
	for _, weight := range weights {
		highest = max(highest, weight)
	}
	chances := make([]float64, len(weights))
	var total float64
	for i, weight := range weights {
		if weight > 0 {
			chances[i] = float64(weight)
		} else if weight == highest {
			chances[i] = 1
		}
		total += chances[i]
	}
	for i := range chances {
		chances[i] /= total
	}
	return chances
}

func draw(chances []float64, point float64) (winner int) {
	for i, chance := range chances {
		if chance > 0 && point >= 0 {
			winner, point = i, point-chance
		}
	}
	return winner
}
