package skew

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSolveAgainstBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var solved, refused, suggested int
	for range 500 {
		s := randomScenario(random, 25+random.IntN(14))
		solution, err := Solve(ask(t, s.String()))
		newest := s.newestServer()
		if (err == nil) != (newest > 0) {
			t.Fatalf("%s: error %v, but brute force finds minor %d", s, err, newest)
		}
		if err != nil {
			refused++
			suggested += checkSuggestion(t, s, err)
			checkSkewAllowed(t, s)
			continue
		}
		solved++
		apiserver, _ := solution.Set.Get(KubeApiserver)
		if apiserver.minor() != newest || len(solution.Warnings) > 0 {
			t.Fatalf("%s: got %v with warnings %q, want minor %d and none", s, apiserver, solution.Warnings, newest)
		}
		checkAsAsked(t, s, solution.Set)
		for _, choice := range solution.Set {
			if s.bound(choice.Name) && !inPolicy(buildOf(apiserver), choice.Name, buildOf(choice)) {
				t.Fatalf("%s: %v is out of policy", s, choice)
			}
		}
	}
	if min(solved, refused, suggested) < 100 {
		t.Errorf("the scenarios are one-sided: %d solved, %d refused, %d with a suggestion", solved, refused, suggested)
	}
}

func checkAsAsked(t *testing.T, s scenario, set Set) {
	t.Helper()
	for _, name := range Components() {
		choice, ok := set.Get(name)
		if ok == (name == s.disabled) {
			t.Fatalf("%s: %s in the set: %t", s, name, ok)
		}
		if ok && (!slices.Contains(s.builds(name), buildOf(choice)) || choice.Reason == "" || (!s.bound(name) && choice.Source == Download)) {
			t.Fatalf("%s: %v was not on offer", s, choice)
		}
	}
}

// checkSkewAllowed holds that only a missing source still fails a refused request.
func checkSkewAllowed(t *testing.T, s scenario) {
	t.Helper()
	missing := slices.ContainsFunc(Components(), func(name string) bool { return len(s.builds(name)) == 0 })
	solution, err := Solve(ask(t, s.String()+"; skew"))
	if (err != nil) != missing || (err == nil && len(solution.Warnings) == 0) {
		t.Fatalf("%s; skew: error %v, warnings %q", s, err, solution.Warnings)
	}
	if err == nil {
		checkAsAsked(t, s, solution.Set)
	}
}

// checkSuggestion types the flags that an error gives, and returns 1 if it gave any.
func checkSuggestion(t *testing.T, s scenario, refusal error) int {
	t.Helper()
	_, flags, ok := strings.Cut(refusal.Error(), "the nearest set that works: ")
	if !ok {
		if _, named := s.named[KubeApiserver]; !named {
			t.Fatalf("%s: no suggestion in %v", s, refusal)
		}
		return 0
	}
	words := slices.DeleteFunc(slices.Clone(s.words), func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return s.wants[name] != nil || strings.Contains(flags, "--"+strings.TrimPrefix(name, "named:")+"-binary")
	})
	for _, match := range regexp.MustCompile(`--(kube|component)-version ('[^']*'|[^ ,\n]*)`).FindAllStringSubmatch(flags, -1) {
		words = append(words, map[string]string{"kube": "api="}[match[1]]+strings.Trim(match[2], "'"))
	}
	if _, err := Solve(ask(t, strings.Join(words, "; "))); err != nil {
		t.Fatalf("%s: the suggestion %s fails: %v", s, flags, err)
	}
	return 1
}

func TestUpgradeProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	paths := 0
	for range 700 {
		centre := 25 + random.IntN(12)
		from, to := randomScenario(random, centre), randomScenario(random, centre+1+random.IntN(3))
		start, err := Solve(ask(t, from.String()))
		if err != nil || to.disabled != "" {
			continue
		}
		only := ""
		if random.IntN(5) == 0 {
			only = KubeApiserver
		}
		request := ask(t, to.String())
		steps, _, err := Upgrade(start.Set, request, only)
		if err != nil || len(steps) == 0 {
			continue
		}
		paths++
		t.Run("", func(t *testing.T) {
			t.Logf("from %s\nto %s\nonly %q", from, to, only)
			at := start.Set
			for i, step := range steps {
				checkStep(t, at, step, only, i == len(steps)-1)
				at = step.Set
			}
			apiserver, _ := at.Get(KubeApiserver)
			for _, choice := range at {
				asked := only == "" || choice.Name == only
				if want := to.wants[choice.Name]; asked && want != nil && !want(buildOf(choice)) {
					t.Errorf("%v is not what was asked", choice)
				}
				if (choice.Name != Kubectl || (asked && to.bound(Kubectl))) && !inPolicy(buildOf(apiserver), choice.Name, buildOf(choice)) {
					t.Errorf("%v ends out of policy", choice)
				}
			}
			if again, _, err := Upgrade(at, request, only); err != nil || len(again) > 0 {
				t.Errorf("the same upgrade again: %v, %v", again, err)
			}
		})
	}
	if paths < 60 {
		t.Errorf("only %d paths were checked", paths)
	}
}

func checkStep(t *testing.T, before Set, step Step, only string, last bool) {
	t.Helper()
	apiserver, _ := step.Set.Get(KubeApiserver)
	var moved []string
	for i, choice := range step.Set {
		was, is := buildOf(before[i]), buildOf(choice)
		if choice.Name == Kubectl {
			if was != is && !last {
				t.Errorf("%s: kubectl moves early", step.Description)
			}
			continue
		}
		admitted := inPolicy(buildOf(apiserver), choice.Name, is)
		if admitted == slices.Contains(step.Stopped, choice.Name) {
			t.Errorf("%s: %v is admitted: %t, and stopped are %v", step.Description, choice, admitted, step.Stopped)
		}
		if was == is {
			continue
		}
		moved = append(moved, choice.Name)
		if is.minor < was.minor || (is.minor == was.minor && is.patch < was.patch && is.source != Emulated) {
			t.Errorf("%s is a downgrade", step.Description)
		}
		if (choice.Name == KubeApiserver || choice.Name == Etcd) && is.minor > was.minor+1 {
			t.Errorf("%s skips a minor", step.Description)
		}
		if !strings.Contains(step.Description, choice.Name) || (only != "" && choice.Name != only) {
			t.Errorf("%s moves %s", step.Description, choice.Name)
		}
	}
	if len(moved) > 1 && !slices.Equal(moved, []string{KubeControllerManager, KubeScheduler}) {
		t.Errorf("%s moves %v together", step.Description, moved)
	}
}
