package config

// The values of the option clock. In a stored configuration, an empty one is RealClock.
const (
	RealClock    = "real"
	VirtualClock = "virtual"
)

func checkClock(name string) error {
	return CheckChoice("clock", name, []string{RealClock, VirtualClock})
}
