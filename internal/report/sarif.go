package report

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/source"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	sourceBase  = "%SRCROOT%"
	systemBase  = "FILESYSTEM"

	longestDescription = 1024 // GitHub's limit
	longestMessage     = 2048 // GitLab drops a result with more
	longestLine        = 400  // so that a long name leaves room for the fix
	longestLinkNote    = 80
	mostRelated        = 20
	mostIndented       = 1000 // nobody reads a longer log, and indenting trebles its size
)

// sarifLimits bound a whole log.
type sarifLimits struct{ results, gzippedBytes int }

var githubLimits = sarifLimits{results: 25_000, gzippedBytes: 10_000_000}

func renderSARIF(report *finding.Report, options Options) ([]byte, error) {
	return sarifWithin(githubLimits, report, options)
}

// sarifWithin drops the least severe results until the log is one that an upload accepts.
func sarifWithin(limits sarifLimits, report *finding.Report, options Options) ([]byte, error) {
	faults := fold(report.Findings)
	notifications := sarifNotifications(report, faults)
	suppressed := report.Suppressed
	if options.OmitSuppressed {
		suppressed = nil
	}
	faults = bySeverity(faults, fold(suppressed))
	results := make([]sarifResult, min(len(faults), limits.results))
	for i := range results {
		results[i] = sarifResultOf(faults[i], options.Root)
	}
	keepApart(results)
	for {
		invocation := sarifInvocation{Successful: len(report.Problems) == 0, Notifications: notifications}
		var notice string
		if dropped := len(faults) - len(results); dropped > 0 {
			notice = fmt.Sprintf("the SARIF log leaves out the %d least severe of %d results, "+
				"to stay within GitHub's limits", dropped, len(faults))
			invocation.Notifications = append(notifications, sarifNotification{"warning", sarifText{notice}})
		}
		data, err := JSON(sarifLogOf(invocation, results, options), len(results) <= mostIndented)
		if err != nil {
			return nil, err
		}
		if size := uploadSize(data, limits); size > limits.gzippedBytes && len(results) > 0 {
			results = results[:int(0.95*float64(len(results))*float64(limits.gzippedBytes)/float64(size))]
			continue
		}
		if notice != "" {
			options.Warn(notice)
		}
		return data, nil
	}
}

// bySeverity returns each fault once, the most severe first and the suppressed last.
func bySeverity(active, suppressed []fault) []fault {
	slices.SortStableFunc(active, func(a, b fault) int {
		return slices.Index(finding.Levels, b.Level) - slices.Index(finding.Levels, a.Level)
	})
	isActive := map[string]bool{}
	for _, each := range active {
		isActive[each.Fingerprint] = true
	}
	return append(active, slices.DeleteFunc(suppressed, func(c fault) bool { return isActive[c.Fingerprint] })...)
}

func sarifLogOf(invocation sarifInvocation, results []sarifResult, options Options) sarifLog {
	// The root has no path, so that the log is the same in any checkout.
	run := sarifRun{Invocations: []sarifInvocation{invocation}, Results: results, Bases: map[string]sarifArtifact{
		sourceBase: {Description: sarifText{"The source root"}},
		systemBase: {URI: "file:///"},
	}}
	run.Tool.Driver = sarifDriver{Name: "linkonce", Version: options.Version, Rules: sarifRules(options.Rules)}
	return sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}}
}

// uploadSize returns the gzipped size, or the plain one if that is within the limit.
func uploadSize(data []byte, limits sarifLimits) int {
	if len(data) <= limits.gzippedBytes {
		return len(data)
	}
	var zipped bytes.Buffer // writes to it cannot fail
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return zipped.Len()
}

func sarifRules(rules []finding.Rule) (described []sarifRule) {
	for _, rule := range rules {
		each := sarifRule{
			ID:    rule.ID,
			Short: sarifText{rule.Summary},
			Full:  sarifText{shorten(rule.Summary+" "+rule.What, longestDescription)},
			Help:  sarifText{rule.Help()},
		}
		each.Defaults.Level = string(rule.Level)
		described = append(described, each)
	}
	return described
}

func sarifNotifications(report *finding.Report, faults []fault) []sarifNotification {
	var notifications []sarifNotification
	for _, problem := range cut(slices.Clone(report.Problems), "and %d more problems") {
		notifications = append(notifications, sarifNotification{"error", sarifMessage(problem)})
	}
	return append(notifications, sarifNotification{"note",
		sarifMessage(summary(report, entriesOf(faults, true), false)...)})
}

func sarifResultOf(c fault, root *source.Root) sarifResult {
	at := c.alertPlace(root)
	location := sarifLocationOf(at)
	related, links := sarifRelated(c, at, root)
	if c.Name != "" || c.Symbol != "" {
		location.Logical = []sarifLogical{{Name: plain.Text(c.Name), Mangled: plain.Text(c.Symbol)}}
	}
	result := sarifResult{
		RuleID:        c.Rule,
		Level:         string(c.Level),
		Message:       sarifLines(entry{fault: c}.lines(), links),
		Locations:     []sarifLocation{location},
		Related:       related,
		Fingerprints:  sarifFingerprints{Cause: c.Fingerprint},
		BaselineState: string(c.BaselineState),
	}
	if !isSourceLine(at) {
		result.Fingerprints.giveLineHash()
	}
	if c.SuppressionReason != "" {
		result.Suppressions = []sarifSuppression{{Kind: "external", Justification: c.SuppressionReason}}
	}
	return result
}

// keepApart gives their own hashes to the results of one rule at one line, of which GitHub would make one alert.
func keepApart(results []sarifResult) {
	type key struct {
		rule, uri string
		line      int
	}
	first := map[key]*sarifResult{}
	for i := range results {
		at := results[i].Locations[0].Physical
		k := key{results[i].RuleID, at.Artifact.URI, at.Region.StartLine}
		if first[k] == nil {
			first[k] = &results[i]
		} else {
			first[k].Fingerprints.giveLineHash()
			results[i].Fingerprints.giveLineHash()
		}
	}
}

// sarifRelated gives the other places of a finding, and each copy at its source or else at its object. It also returns
// the lines that link to them, since GitHub shows only those that the message embeds.
func sarifRelated(c fault, alert finding.Location, root *source.Root) (locations []sarifLocation, links string) {
	add := func(at finding.Location, message string) {
		location := sarifLocationOf(at)
		location.ID = len(locations) + 1
		location.Message = sarifMessage(message)
		locations = append(locations, location)
		link := fmt.Sprintf("\nsee [%s](%d): %s", sarifEscape(finding.Position(at), true), location.ID,
			sarifEscape(shorten(message, longestLinkNote), false))
		if len(links)+len(link) <= longestMessage/2 {
			links += link
		}
	}
	c.Finding = c.merged()
	if c.Location != nil && *c.Location != alert {
		add(*c.Location, "the definition")
	}
	for _, related := range c.Related[:min(len(c.Related), mostRelated/2)] {
		add(related.Location, related.Message)
	}
	for _, each := range variedCopies(c.Copies, mostRelated-len(locations)) {
		message := "the copy in " + each.Object
		if size := sizeOf(each); size > 0 {
			message += fmt.Sprintf(": %d bytes", size)
		}
		add(*cmp.Or(each.Location, &finding.Location{File: root.File(each.Object)}), message)
	}
	return locations, links
}

// sarifLocationOf always makes a relative URI, since an upload with a scheme that GitHub does not expect is refused.
func sarifLocationOf(at finding.Location) sarifLocation {
	path, absolute := strings.CutPrefix(at.File, "/")
	artifact := sarifArtifact{URI: strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A"),
		Base: sourceBase}
	if absolute {
		artifact.Base = systemBase
	}
	var location sarifLocation
	location.Physical.Artifact = artifact
	location.Physical.Region.StartLine = max(at.Line, 1)
	return location
}

var (
	sarifPlaceholder = regexp.MustCompile(`\{\d+\}`)
	sarifBrackets    = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)
)

// sarifMessage joins lines, and escapes what a viewer would take for a link or a placeholder.
func sarifMessage(lines ...string) sarifText { return sarifLines(asLines(lines...), "") }

// sarifLines is sarifMessage with links at the end, which are never cut.
func sarifLines(lines []finding.Line, links string) sarifText {
	texts := make([]string, len(lines))
	for i, each := range lines {
		if texts[i] = each.Text; !each.Fix {
			texts[i] = shorten(plain.Text(each.Text), longestLine)
		}
		texts[i] = sarifEscape(texts[i], false)
	}
	return sarifText{shorten(strings.Join(texts, "\n"), longestMessage-len(links)) + links}
}

func sarifEscape(text string, inLink bool) string {
	if text = plain.Text(text); inLink || strings.Contains(text, "](") {
		text = sarifBrackets.Replace(text)
	}
	if strings.Contains(text, "{") {
		text = sarifPlaceholder.ReplaceAllString(text, "{$0}")
	}
	return text
}

// shorten cuts text to a length in bytes, between characters.
func shorten(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length-len("...")], "") + "..."
}
