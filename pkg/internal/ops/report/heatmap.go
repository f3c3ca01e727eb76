package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// viewLetters name the views in the style sheet. The first is each node's fullest resource.
const viewLetters = "abcdefghijkl"

// levels is how many shades a requested share above zero has.
const levels = 5

// heatMap has a cell for every node, and a view for each resource that colours them.
type heatMap struct {
	Views []view
	Zones []zone
	// Size is the class that sizes the cells.
	Size string
}

type view struct {
	Letter string
	Name   corev1.ResourceName
	// Total is the share of the whole cluster.
	Total string
}

type zone struct {
	Name     string
	NotReady int
	Cells    []cell
}

type cell struct{ Class, Title string }

func newHeatMap(nodes []Node, total map[corev1.ResourceName]Usage) heatMap {
	m := heatMap{Views: views(total), Size: cellSize(len(nodes))}
	zones := map[string]zone{}
	for _, node := range nodes {
		z := zones[node.Zone]
		z.Name, z.Cells = node.Zone, append(z.Cells, newCell(node, m.Views))
		if !node.Ready {
			z.NotReady++
		}
		zones[node.Zone] = z
	}
	m.Zones = slices.SortedFunc(maps.Values(zones), func(a, b zone) int { return compareNatural(a.Name, b.Name) })
	return m
}

// views puts what is requested first, as those past the last letter are left out.
func views(total map[corev1.ResourceName]Usage) []view {
	names := resourceNames(total)
	slices.SortStableFunc(names, func(a, b corev1.ResourceName) int {
		return cmp.Compare(min(level(total[b].share()), 1), min(level(total[a].share()), 1))
	})
	list := []view{{Letter: viewLetters[:1], Name: "Fullest resource"}}
	for i, name := range names[:min(len(names), len(viewLetters)-1)] {
		list = append(list, view{Letter: viewLetters[i+1 : i+2], Name: name, Total: percent(total[name].share())})
	}
	return list
}

func cellSize(nodes int) string {
	switch {
	case nodes <= 150:
		return "large"
	case nodes <= 1200:
		return "medium"
	default:
		return "small"
	}
}

// newCell gives no class for a resource that the node lacks, so the cell is empty in that view.
func newCell(node Node, views []view) cell {
	classes := []string{fmt.Sprint(views[0].Letter, level(node.Share))}
	title := []string{node.Name}
	if !node.Ready {
		classes, title[0] = append(classes, "down"), title[0]+", not ready"
	}
	if node.Cordoned {
		classes, title[0] = append(classes, "cordoned"), title[0]+", cordoned"
	}
	for _, v := range views[1:] {
		if usage, has := node.Resources[v.Name]; has {
			classes = append(classes, fmt.Sprint(v.Letter, level(usage.share())))
			title = append(title, fmt.Sprintf("%s: %s of %s (%s)",
				v.Name, amount(v.Name, usage.Requested), amount(v.Name, usage.Allocatable), percent(usage.share())))
		}
	}
	return cell{Class: strings.Join(classes, " "), Title: strings.Join(title, "\n")}
}

func level(share float64) int { return int(math.Ceil(min(share, 1) * levels)) }
