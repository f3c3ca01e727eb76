package daemonapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// The routes of a virtual clock. A daemon on the real clock has none of them.
const (
	// ClockRoute answers with a Clock, also while that is stuck.
	ClockRoute = "/v1/clock"
	// AdvanceRoute runs the clock on by the query's "duration", and then answers with a Clock.
	// The clock goes back to its speed as soon as the client disconnects.
	AdvanceRoute = "/v1/clock/advance"
	// AdvanceToRoute is AdvanceRoute to the query's "time", for a client that takes many short steps.
	AdvanceToRoute = "/v1/clock/advance-to"
	// SpeedRoute sets the query's "speed", and answers with a Clock.
	SpeedRoute = "/v1/clock/speed"
)

// MaxSpeed is the speed of a clock that runs as fast as it can.
const MaxSpeed = 0

// Clock is the state of a virtual clock.
type Clock struct {
	Now time.Time `json:"now"`
	// Lead is how far that is ahead of real time.
	Lead time.Duration `json:"lead"`
	// Speed is the pace that was asked for, and Reached that of the last seconds.
	Speed   float64 `json:"speed"`
	Reached float64 `json:"reached"`
	// Until is the end of the advance that is under way, or zero.
	Until time.Time `json:"until,omitzero"`
	// HeldBy says what has kept the clock from moving for some seconds, or is empty.
	HeldBy string `json:"heldBy,omitempty"`
	// Stuck says that HeldBy will never let go. The daemon then restarts.
	Stuck bool `json:"stuck,omitempty"`
	// Late are the outside clients that the clock has stopped waiting for since the last advance began.
	Late []string `json:"late,omitempty"`
}

// Clock returns the state of the virtual clock.
func (c *Client) Clock(ctx context.Context) (Clock, error) {
	return call[Clock](ctx, c, http.MethodGet, ClockRoute)
}

// Advance returns once the cluster has run for that much of its own time. It fails while another advance is under way.
func (c *Client) Advance(ctx context.Context, duration time.Duration) (Clock, error) {
	return call[Clock](ctx, c, http.MethodPost, AdvanceRoute+"?"+url.Values{"duration": {duration.String()}}.Encode())
}

// AdvanceTo is Advance to a time, which may have passed already.
func (c *Client) AdvanceTo(ctx context.Context, until time.Time) (Clock, error) {
	return call[Clock](ctx, c, http.MethodPost, AdvanceToRoute+"?"+url.Values{"time": {until.UTC().Format(time.RFC3339Nano)}}.Encode())
}

// SetSpeed sets the pace between advances, which is 1 again after a restart.
func (c *Client) SetSpeed(ctx context.Context, speed float64) (Clock, error) {
	return call[Clock](ctx, c, http.MethodPost, SpeedRoute+"?"+url.Values{"speed": {strconv.FormatFloat(speed, 'g', -1, 64)}}.Encode())
}
