package clock

import (
	"fmt"
	"math"
	"strconv"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// ParseSpeed reads a multiple of real time, or MaxSpeed.
func ParseSpeed(text string) (float64, error) {
	if text == MaxSpeed {
		return daemonapi.MaxSpeed, nil
	}
	speed, err := strconv.ParseFloat(text, 64)
	if err != nil || speed < 1 || math.IsNaN(speed) || math.IsInf(speed, 0) {
		return 0, fmt.Errorf("%q is no speed: give %s, or a number of at least 1, as the cluster's time never falls behind real time", text, MaxSpeed)
	}
	return speed, nil
}
