package main

import (
	"bytes"
	"encoding/xml"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestChart(t *testing.T) {
	r := sampleReport("b")
	var svg bytes.Buffer
	if err := r.writeChart(&svg); err != nil {
		t.Fatal(err)
	}
	type shape struct {
		Class string `xml:"class,attr"`
		X     int    `xml:"x,attr"`
		Width int    `xml:"width,attr"`
	}
	type drawn struct {
		Texts  []string `xml:"text"`
		Shapes []shape  `xml:"rect"`
	}
	var got struct {
		Bars []drawn `xml:"g>g"`
	}
	if err := xml.Unmarshal(svg.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	want := []drawn{
		{[]string{"First Deployment ready", "4.0×", "2.00 s / 8.00 s"}, []shape{{"missed", 0, 171}, {"goal", 300, 3}}},
		{[]string{"Memory then", "0.6×", "300 MiB / 200 MiB"}, []shape{{"missed", 0, 29}, {"goal", 107, 3}}},
		{[]string{"Deleting their namespace", "", "5.00 s / timed out"}, []shape{{"missed", 0, 0}, {"goal", 171, 3}}},
	}
	if diff := cmp.Diff(want, got.Bars); diff != "" {
		t.Error(diff)
	}
	r.Rows = nil
	checkError(t, r.writeChart(io.Discard), "nothing to draw")
}

func TestGroupsNameScenarios(t *testing.T) {
	for _, name := range expandGroups([]string{"goals", "width"}) {
		if !slices.Contains(scenarioNames(scenarios()), name) {
			t.Errorf("there is no scenario %q", name)
		}
	}
}
