package inspect

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/splice"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
)

// PortForward forwards a loopback port to a component's port, given by name or number, until ctx ends.
// Local port 0 means any free port.
func PortForward(ctx context.Context, c *handle.Cluster, component string, local uint16, port string) error {
	if err := c.RequireComponent(component); err != nil {
		return err
	}
	address := ports.Address("127.0.0.1", uint32(local))
	return c.Run(ctx, step.Func(func() error {
		target, err := componentAddress(ctx, c, component, port)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%w: choose another local port, or 0 for a free one", err)
		}
		defer func() { _ = listener.Close() }()
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		if _, err := fmt.Fprintf(c.Console.Out, "Forwarding from %s -> %s\n", listener.Addr(), target); err != nil {
			return err
		}
		for {
			caller, err := listener.Accept()
			if ctx.Err() != nil {
				return nil
			}
			if err != nil {
				return err
			}
			go func() {
				if err := forwardConnection(ctx, c, caller, component, port); err != nil && ctx.Err() == nil {
					c.Console.Warn(err.Error())
				}
			}()
		}
	}, step.Comment(fmt.Sprintf("Forward %s to port %s of %s", address, port, component))))
}

// componentAddress asks the daemon for the current address of a component's port, as most ports change at
// each start.
func componentAddress(ctx context.Context, c *handle.Cluster, component, port string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, handle.StatusTimeout)
	defer cancel()
	daemon, err := c.Daemon(ctx)
	if err != nil {
		return "", err
	}
	listeners, err := daemon.Listeners(ctx, component)
	if err != nil {
		return "", err
	}
	var known []string
	for _, listener := range listeners {
		usual := strconv.Itoa(int(listener.Usual))
		if port == listener.Name || port == usual || strings.HasSuffix(listener.Address, ":"+port) {
			return listener.Address, nil
		}
		known = append(known, strings.TrimPrefix(listener.Name+" or "+usual, " or "))
	}
	if len(known) == 0 {
		return "", fmt.Errorf("%s has no TCP port; one of your own components lists them under ports", component)
	}
	return "", fmt.Errorf("%s has no port %q: give %s", component, port, strings.Join(known, ", or "))
}

func forwardConnection(ctx context.Context, c *handle.Cluster, caller net.Conn, component, port string) error {
	defer func() { _ = caller.Close() }()
	address, err := componentAddress(ctx, c, component, port)
	if err != nil {
		return err
	}
	target, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("reach %s: %w", component, err)
	}
	splice.Join(caller, target)
	return nil
}
