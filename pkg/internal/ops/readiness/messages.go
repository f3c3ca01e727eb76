package readiness

import (
	"regexp"
	"slices"
	"strings"
)

// Kubernetes gives these causes as prose only. What is not recognised is kept as it is.

var (
	fitError  = regexp.MustCompile(`^0/\d+ nodes are available: (.+?)(?:\. |\.?$)`)
	nodeCount = regexp.MustCompile(`(?:^|, )\d+ (?:node\(s\) )?`)
	// ineligibleNode matches the filters that run first, and only say that a node was never a candidate for the pod.
	ineligibleNode = regexp.MustCompile(`^(?:had untolerated taint|had taint|were unschedulable|didn't match Pod's node affinity|didn't match the requested node name|didn't satisfy plugin)`)
)

// summarizeFitError reduces a scheduler's message to its reasons, without the
// counts of nodes, which differ from one attempt to the next.
func summarizeFitError(message string) string {
	match := fitError.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	var specific, ineligible []string
	for _, reason := range nodeCount.Split(match[1], -1) {
		if reason == "" {
			continue
		}
		if ineligibleNode.MatchString(reason) {
			ineligible = append(ineligible, reword(reason))
		} else {
			specific = append(specific, reword(reason))
		}
	}
	if len(specific) == 0 {
		specific = ineligible
	}
	slices.Sort(specific)
	return strings.Join(slices.Compact(specific), "; ")
}

func reword(reason string) string {
	for _, words := range [][2]string{
		{"Insufficient ", "insufficient "},
		{"Too many pods", "nodes are at their limit of pods"},
		{"had untolerated taint(s)", "untolerated taint"},
		{"had untolerated taint", "untolerated taint"},
		{"were unschedulable", "nodes are cordoned"},
		{"didn't ", "nodes didn't "},
		{"had ", "nodes had "},
	} {
		if rest, ok := strings.CutPrefix(reason, words[0]); ok {
			return words[1] + rest
		}
	}
	return reason
}

// phrase rewrites a message that matches.
type phrase struct {
	pattern  *regexp.Regexp
	template string
}

func rephrase(phrases []phrase, message string) string {
	for _, p := range phrases {
		if match := p.pattern.FindStringSubmatchIndex(message); match != nil {
			return string(p.pattern.ExpandString(nil, p.template, message, match))
		}
	}
	return ""
}

var createErrorPhrases = []phrase{
	{regexp.MustCompile(`admission webhook "([^"]+)" denied`), "denied by webhook $1"},
	{regexp.MustCompile(`failed calling webhook "([^"]+)"`), "cannot call webhook $1"},
	{regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)'`), "denied by policy $1"},
	{regexp.MustCompile(`exceeded quota: ([^,]+),`), "exceeded quota $1"},
	{regexp.MustCompile(`failed quota: ([^:]+): must specify`), "quota $1 needs requests or limits"},
	{regexp.MustCompile(`violates PodSecurity "([^"]+)"`), "violates PodSecurity $1"},
	{regexp.MustCompile(`serviceaccount "([^"]+)" not found`), "missing ServiceAccount $1"},
	// The text before this names one pod.
	{regexp.MustCompile(`(?s) is (?:forbidden|invalid): (.+)`), "$1"},
	{regexp.MustCompile(`(?s)(?:Error creating|failed error): (.+)`), "$1"},
	{regexp.MustCompile(`(?s).+`), "$0"},
}

// summarizeCreateError names what keeps a controller from creating pods.
func summarizeCreateError(message string) string { return rephrase(createErrorPhrases, message) }

var missingConfigPhrases = []phrase{
	{regexp.MustCompile(`configmap "([^"]+)" not found`), "missing ConfigMap $1"},
	{regexp.MustCompile(`secret "([^"]+)" not found`), "missing Secret $1"},
	{regexp.MustCompile(`couldn't find key (\S+) in (ConfigMap|Secret) [^/]+/(\S+)`), "missing key $1 in $2 $3"},
	{regexp.MustCompile(`references non-existent config key: (\S+)`), "missing key $1 in a ConfigMap"},
	{regexp.MustCompile(`references non-existent secret key: (\S+)`), "missing key $1 in a Secret"},
}

// missingConfig is empty unless a kubelet's message is about a ConfigMap, a Secret or a key of one.
func missingConfig(message string) string { return rephrase(missingConfigPhrases, message) }
