package main

import (
	"slices"
	"testing"
)

func TestTrendComparesFifthsAndIgnoresASpike(t *testing.T) {
	var got []float64
	for _, f := range trend("a test", []float64{10, 90, 10, 16, 16, 16, 0, 0, 0, 0, 0, 0, 20, 20, 1}) {
		got = append(got, f.value)
	}
	if want := []float64{10, 16, 20, 1.25}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
