// Package testutil holds the helpers that the tests of all packages share.
package testutil

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// Must fails the test if a call returned an error, and else gives its value: Must(os.ReadFile(path))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		NoError(t, err)
		return value
	}
}

// NoError fails the test if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError fails the test unless there is an error, and it contains each of the parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Fatalf("got the error %v, want one with %q", err, parts)
	}
}

// Eventually fails the test unless done becomes true within a minute. what completes "waiting until".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}
