package history

import "time"

// maxSteps is about one for every two pixels of a chart.
const maxSteps = 360

// integral is a value that is summed over time.
type integral interface {
	// advance sums up to an offset.
	advance(to time.Duration)
	// restart says up to which offset the sums that were loaded go.
	restart(at time.Duration)
}

// series sums a value over time, in steps that double in length so that there are at most maxSteps.
type series struct {
	// Areas are the value times seconds, for each step.
	Areas []float64 `json:"areas"`

	value float64
	until time.Duration
}

// stepAt is the length of a step in a history that is that long.
func stepAt(elapsed time.Duration) time.Duration {
	step := time.Second
	for (elapsed-1)/step >= maxSteps {
		step *= 2
	}
	return step
}

func (s *series) add(at time.Duration, change float64) { s.set(at, s.value+change) }

func (s *series) set(at time.Duration, value float64) {
	s.advance(at)
	// Sums of very large and small amounts are not exact.
	s.value = max(value, 0)
}

func (s *series) restart(at time.Duration) { s.until = at }

func (s *series) advance(to time.Duration) {
	if to <= s.until {
		return
	}
	step := stepAt(to)
	for shorter := stepAt(s.until); shorter < step; shorter *= 2 {
		merged := make([]float64, (len(s.Areas)+1)/2)
		for index, area := range s.Areas {
			merged[index/2] += area
		}
		s.Areas = merged
	}
	for s.until < to {
		index := int(s.until / step)
		for len(s.Areas) <= index {
			s.Areas = append(s.Areas, 0)
		}
		length := min(step-s.until%step, to-s.until)
		s.Areas[index] += s.value * length.Seconds()
		s.until += length
	}
}

func (s *series) area() (sum float64) {
	for _, area := range s.Areas {
		sum += area
	}
	return sum
}

// means is the mean value in each step.
func (s *series) means() []float64 {
	step := stepAt(s.until)
	means := make([]float64, len(s.Areas))
	for index, area := range s.Areas {
		means[index] = round(ratio(area, min(step, s.until-time.Duration(index)*step).Seconds()), seriesPlaces)
	}
	return means
}

// sharesOf divides each step by that of another series.
func (s *series) sharesOf(whole *series) []float64 {
	shares := make([]float64, min(len(s.Areas), len(whole.Areas)))
	for index := range shares {
		shares[index] = round(ratio(s.Areas[index], whole.Areas[index]), seriesPlaces)
	}
	return shares
}

func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}
