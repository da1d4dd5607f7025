package report

import (
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"linkonce/internal/finding"
)

const helpWidth = 100

// RuleList returns a line for each rule, with the most serious level that it reports.
func RuleList(rules []finding.Rule) string {
	width := 0
	for _, rule := range rules {
		width = max(width, len(rule.ID))
	}
	var list strings.Builder
	for _, rule := range rules {
		fmt.Fprintf(&list, "%-*s  %-7s  %s\n", width, rule.ID, rule.Level, rule.Summary)
	}
	return list.String()
}

// RuleHelp returns one rule's documentation for a terminal.
func RuleHelp(rule finding.Rule) string {
	text := fmt.Sprintf("%s (%s)\n\n%s\n", rule.ID, rule.Level, rule.Help())
	return wordwrap.WrapString(text, helpWidth)
}
