package forward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// dialTimeout leaves time to give the reason within a webhook's default 10 seconds.
const dialTimeout = 3 * time.Second

// ConfinedAdvice is the hint for a user who expects a container's loopback to be the host's.
const ConfinedAdvice = "the cluster runs in a container, whose loopback cannot reach the host; use the default runtime, " +
	"or serve from another container on its --network, with that name in --forward-allow"

// Allows returns why the policy refuses a target, as far as that is known without a look-up. Dial checks the rest.
func Allows(policy simconfig.ForwardPolicy, target string) error {
	_, err := guard{
		ForwardPolicy: policy,
		resolve:       func(context.Context, string, string) ([]netip.Addr, error) { return nil, nil },
		shown:         func(context.Context) ([]netip.Prefix, error) { return nil, nil },
	}.permit(context.Background(), target)
	return err
}

// Dial connects to HOST:PORT, if the policy allows it. origin is what named the target, for the hint in an error.
func Dial(ctx context.Context, policy simconfig.ForwardPolicy, client corev1client.CoreV1Interface, target, origin string) (*net.TCPConn, error) {
	addresses, err := guard{
		ForwardPolicy: policy,
		resolve:       net.DefaultResolver.LookupNetIP,
		shown:         func(ctx context.Context) ([]netip.Prefix, error) { return shownAddresses(ctx, client) },
	}.permit(ctx, target)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, address := range addresses {
		connection, err := (&net.Dialer{Timeout: dialTimeout}).DialTCP(ctx, "tcp", netip.AddrPort{}, address)
		if err == nil {
			return connection, nil
		}
		problems = append(problems, err)
	}
	if policy.Confined && slices.ContainsFunc(addresses, func(address netip.AddrPort) bool { return address.Addr().IsLoopback() }) {
		return nil, fmt.Errorf("%w: %s", errors.Join(problems...), ConfinedAdvice)
	}
	return nil, fmt.Errorf("%w; start the program that serves it, or correct %s", errors.Join(problems...), origin)
}
