package config

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// MaxNodes is the maximum number of nodes that a cluster can be created with.
const MaxNodes = 100_000

func checkNodes(text string) error {
	if n, err := strconv.Atoi(text); err != nil || n > MaxNodes {
		return fmt.Errorf("%s is past the limit of %d nodes", text, MaxNodes)
	}
	return nil
}

func checkSecurePort(text string) error {
	if text != "true" {
		return errors.New("cannot be false, as the API server has no port without TLS; for plain HTTP, give --kube-apiserver-insecure-port in its place")
	}
	return nil
}

func checkAddress(text string) error {
	if address, err := netip.ParseAddr(text); err != nil || address.Zone() != "" || address.IsMulticast() {
		return fmt.Errorf("want an IP address such as 127.0.0.1 or 0.0.0.0, found %q", text)
	}
	return nil
}

func checkSAN(text string) error {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return nil
	}
	// Containers' names often have underscores, and TLS clients accept them.
	name := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(text, "*.")), "_", "-")
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("want a host name or an IP address, with no scheme or port, found %q", text)
	}
	return nil
}

// checkFeatureGates checks the form only: the names depend on the components' versions.
func checkFeatureGates(text string) error {
	for _, gate := range splitList(text) {
		if name, value, _ := strings.Cut(gate, "="); !IsWord(strings.TrimSpace(name)) || !isBool(value) {
			return fmt.Errorf("want Name=true or Name=false, with commas between, found %q", gate)
		}
	}
	return nil
}

func checkRuntimeConfig(text string) error {
	for _, api := range splitList(text) {
		if name, value, _ := strings.Cut(api, "="); !IsWord(strings.TrimSpace(name)) || value != "" && !isBool(value) {
			return fmt.Errorf("want group/version=true or group/version=false, with commas between, found %q", api)
		}
	}
	return nil
}

func checkQuota(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if size := quantity.AsApproximateFloat64(); err != nil || size < 1<<20 || size >= math.MaxInt64 {
		return fmt.Errorf("want a size of at least 1Mi, such as 512Mi or 8Gi, found %q", text)
	}
	return nil
}

func checkFactor(text string) error {
	if factor, err := strconv.ParseFloat(text, 64); err != nil || !IsFactor(factor) {
		return fmt.Errorf("want a number that is not negative, found %s", text)
	}
	return nil
}

func checkNotNegative(text string) error {
	if strings.HasPrefix(text, "-") {
		return fmt.Errorf("want a number that is not negative, found %s", text)
	}
	return nil
}

// StrictFidelity is the value of --fidelity that turns on all that a kubelet does.
const StrictFidelity = "strict"

func checkFidelity(text string) error {
	return CheckChoice("level", text, []string{"default", StrictFidelity})
}

// CheckFidelity refuses the settings that strict fidelity would override. origins says where the user set each option.
func CheckFidelity(o v1alpha1.KwokctlOptions, origins map[string]string, fail func(origin string, err error)) {
	for _, overridden := range []struct {
		field   string
		differs bool
	}{{"podEvents", o.PodEvents != "all"}, {"checkReferences", !o.CheckReferences}} {
		if origin := origins[overridden.field]; o.Fidelity == StrictFidelity && origin != "" && overridden.differs {
			fail(origin, fmt.Errorf("conflicts with %s, which records all events and checks references; leave out one of the two", origins["fidelity"]))
		}
	}
}

func checkPodEvents(text string) error {
	return CheckChoice("value", text, []string{"none", "warnings", "all"})
}

func checkPeriod(text string) error {
	if period, err := time.ParseDuration(text); err != nil || period < time.Second {
		return fmt.Errorf("want at least 1s, as the API's timestamps hold whole seconds, found %s", text)
	}
	return nil
}

func checkTTL(text string) error {
	if ttl, err := time.ParseDuration(text); err != nil || ttl < 0 {
		return fmt.Errorf("want a duration such as 30m, or 0 for none, found %s", text)
	}
	return nil
}

func isBool(text string) bool {
	_, err := strconv.ParseBool(strings.TrimSpace(text))
	return err == nil
}

// IsWord reports whether text can be the name of a flag, a variable or a gate.
func IsWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == '=' })
}

// CheckKwokKind fails unless name is one of kwok's kinds.
func CheckKwokKind(name string) error {
	if _, known := kwokkind.Named(name); !known {
		return fmt.Errorf("unknown kind %q; the nearest known one is %q", name, yamldoc.Nearest(name, kwokkind.Names()))
	}
	return nil
}

// SkipWebhooks is the value of unservedWebhooks with which their calls are skipped.
const SkipWebhooks = "skip"

func checkUnservedWebhooks(text string) error {
	return CheckChoice("value", text, []string{"fail", SkipWebhooks})
}
