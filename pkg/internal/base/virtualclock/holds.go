package virtualclock

import (
	"slices"
	"time"
)

// holds are the reasons for the clock to keep to the pace of real time.
type holds struct {
	clients map[string]*client
	// late names the clients that the clock has stopped waiting for.
	late []string
}

// client is the state of a name that holds the clock.
type client struct {
	// open has the real start of each hold that has not been released.
	open map[*time.Time]struct{}
	// quietAt is when the last grace ends.
	quietAt time.Time
	// since is when the clock began to wait for it, or zero.
	since time.Time
	// A client that is never quiet is passed over until a time of the clock, for longer each time.
	skip      time.Duration
	skipUntil time.Time
}

// Hold works on either side. It keeps the clock at the pace of real time until grace has passed since the release.
// After ClientTimeout, the clock goes on and names the client as late. Only the first release counts.
func (c *Clock) Hold(name string) (release func(grace time.Duration)) {
	began := new(RealNow())
	c.mu.Lock()
	holder := c.holds.clients[name]
	if holder == nil {
		holder = &client{open: map[*time.Time]struct{}{}}
		c.holds.clients[name] = holder
	}
	holder.open[began] = struct{}{}
	c.mu.Unlock()
	if Inside() {
		c.replan()
	}
	return func(grace time.Duration) {
		quietAt := RealNow().Add(grace)
		c.mu.Lock()
		defer c.mu.Unlock()
		if _, open := holder.open[began]; open && quietAt.After(holder.quietAt) {
			holder.quietAt = quietAt
		}
		delete(holder.open, began)
	}
}

// apply reports whether a hurrying clock must wait, and forgets the clients that are quiet.
func (h *holds) apply(realNow, now time.Time, hurries bool) (held bool) {
	for name, holder := range h.clients {
		busy, overdue := realNow.Before(holder.quietAt), false
		for began := range holder.open {
			fresh := realNow.Sub(*began) < ClientTimeout
			busy, overdue = busy || fresh, overdue || !fresh
		}
		switch {
		case !busy && !overdue:
			delete(h.clients, name)
		case !busy || !hurries:
			holder.since, holder.skip = time.Time{}, 0
		case now.Before(holder.skipUntil):
		case holder.since.IsZero():
			holder.since, held = realNow, true
		case realNow.Sub(holder.since) < ClientTimeout:
			held = true
		default:
			holder.skip = min(max(4*holder.skip, time.Second), 24*time.Hour)
			holder.since, holder.skipUntil, overdue = time.Time{}, now.Add(holder.skip), true
		}
		if overdue && hurries && !slices.Contains(h.late, name) {
			h.late = append(h.late, name)
		}
	}
	return held
}
