package config

import (
	"fmt"
	"net/netip"
	"strings"
)

// SkipWebhooks is the value of unservedWebhooks with which their calls are skipped.
const SkipWebhooks = "skip"

// ParseForwardAllow reads an item of forwardAllow, which is a range, or else a host's name.
func ParseForwardAllow(text string) (prefix netip.Prefix, name string, err error) {
	if prefix, err := netip.ParsePrefix(text); err == nil && !prefix.Addr().Is4In6() {
		if prefix != prefix.Masked() {
			return netip.Prefix{}, "", fmt.Errorf("%s is not the start of its range; write %s or %s", prefix, prefix.Masked(), prefix.Addr())
		}
		return prefix, "", nil
	}
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), "", nil
	}
	if strings.HasPrefix(text, "*") || strings.Trim(text, "0123456789.") == "" || checkSAN(text) != nil {
		return netip.Prefix{}, "", fmt.Errorf("want an IP address, a range or a host name, with no port, found %q", text)
	}
	return netip.Prefix{}, strings.ToLower(text), nil
}

// SplitForwardAllow reads all items of forwardAllow.
func SplitForwardAllow(texts []string) (ranges []netip.Prefix, names []string, err error) {
	for _, text := range texts {
		switch prefix, name, err := ParseForwardAllow(text); {
		case err != nil:
			return nil, nil, err
		case name != "":
			names = append(names, name)
		default:
			ranges = append(ranges, prefix)
		}
	}
	return ranges, names, nil
}

func checkForwardAllow(text string) error {
	_, _, err := ParseForwardAllow(text)
	return err
}

func checkUnservedWebhooks(text string) error {
	return checkChoice("value", text, []string{"fail", SkipWebhooks})
}

// checkForwarding refuses the settings that other options would leave without effect.
func (l *loader) checkForwarding() {
	for _, text := range l.options.ForwardAllow {
		allowed, _, _ := ParseForwardAllow(text) // checkForwardAllow has reported an error.
		for _, field := range rangeFields() {
			ranges, _ := ParseCIDRs(l.fields[field].String())
			for _, simulated := range ranges {
				if simulated.Overlaps(allowed) && simulated.Bits() <= allowed.Bits() {
					l.fail(l.name("forwardAllow"), fmt.Errorf("%s lies in %s (%s), whose addresses are made up and never dialled; give the cluster another range", text, simulated, l.name(field)))
				}
			}
		}
	}
}
