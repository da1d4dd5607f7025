package explain

import (
	"cmp"
	"fmt"
	"slices"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/link/order"
	"linkonce/internal/object"
	"linkonce/internal/rules"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/frame"
)

func (e *explainer) describe(s topic) {
	e.line("%s", s.name)
	if s.symbol != "" && s.symbol != s.name {
		e.line("  symbol: %s", s.symbol)
	}
	e.findingsOf(s)
	for _, checked := range e.Subjects {
		l := checked.Link
		traced, _ := rules.AsyncSurvey.Of(checked).Trace(func(f *frame.Function) bool {
			if f.Name != "" {
				return f.Name == s.symbol
			}
			return s.symbol != "" && (f.Overruns() || f.Entry == e.entry) || f.Unnamed() == s.name
		})
		traced = slices.DeleteFunc(traced, func(h *asynclink.Traced) bool { return h.Name != s.symbol })
		body := l.Group(s.symbol)
		pair := asynclink.PairNamed(l, s.symbol)
		if body == nil && pair == nil && len(traced) == 0 {
			continue
		}
		e.heading(l)
		switch {
		case pair != nil:
			e.pair(l, pair.ForOrder(traced))
		case body != nil:
			kept, _ := l.Winner(body)
			e.copies(l, "Copies", body, kept.Candidates)
		}
		for _, h := range traced {
			e.context(l, h)
		}
	}
}

// findingsOf shows each cause once, however many binaries hold it.
func (e *explainer) findingsOf(s topic) {
	shown := map[string]bool{}
	for _, f := range e.findings {
		if f.Symbol != s.symbol || s.symbol == "" && f.Name != s.name || shown[f.Fingerprint] {
			continue
		}
		shown[f.Fingerprint] = true
		e.line("")
		e.line("%s: %s [%s, fingerprint %s]", f.Level, f.Text.Headline, f.Rule, f.Fingerprint)
		for _, detail := range finding.Details(f.Text) {
			e.line("  %s", detail.Text)
		}
	}
	if len(shown) == 0 {
		e.line("  No finding.")
	}
}

// excuses says why differences between the copies were dismissed, or count for less.
func (e *explainer) excuses(s topic) {
	shown := map[*excuse.Excuse]bool{}
	for _, each := range e.excused {
		if (each.Name == s.symbol || each.Name == s.name) && !shown[each.Excuse] {
			shown[each.Excuse] = true
			e.line("")
			e.line("  A difference is excused, because %s [%s].", each.Reason, each.Excuse.Name)
		}
	}
}

func (e *explainer) heading(l *link.Link) {
	e.line("")
	if l.Binary == nil {
		e.line("In the objects, with no binary (%s)", l.Arch)
	} else {
		e.line("In %s (%s)", l.Binary.Name, l.Arch)
	}
}

func (e *explainer) pair(l *link.Link, pair order.Pair) {
	if l.Nested && pair.Body != nil {
		body, _ := l.Winner(pair.Body)
		record, _ := l.Winner(pair.Record)
		pair.KeptBody = body.Candidates
		pair.KeptRecord = record.Candidates
	}
	if pair.Body != nil {
		e.copies(l, "Copies of the body", pair.Body, pair.KeptBody)
	}
	e.copies(l, "Copies of the record", pair.Record, pair.KeptRecord)
	if len(pair.Record.Copies) > 1 {
		e.line("")
		e.line("  Link order: %s", order.For(l).Outlook(pair))
	}
}

func (e *explainer) copies(l *link.Link, title string, group *link.Group, winners []link.Copy) {
	isRecord := frame.IsRecord(group.Name)
	rows := [][]string{{"object", "size", "alignment", "binding", ""}}
	if isRecord {
		rows[0][1] = "context size"
	}
	kept := map[link.Copy]string{}
	for _, c := range winners {
		if kept[c] = "<- kept"; len(winners) > 1 {
			kept[c] = "<- may be the one kept"
		}
	}
	for _, c := range group.Copies {
		size := c.File.Extent(c.Symbol)
		if declared, ok := frame.ReadRecord(c.File, c.Symbol.Addr); ok && isRecord {
			size = uint64(declared.ContextSize)
		}
		rows = append(rows, []string{
			c.File.Name, fmt.Sprint(size), fmt.Sprint(c.File.Alignment(c.Symbol)), binding(c.Symbol), kept[c],
		})
	}
	e.line("")
	e.line("  %s, in link order", title)
	e.table("    ", rows)
	e.line("    %s", cmp.Or(order.For(l).Why(group, winners), "Which copy is kept is not known."))
}

func binding(s *object.Symbol) string {
	switch {
	case s.Section == object.Common:
		return "common"
	case !s.LinkOnce():
		return "strong"
	case s.Is(object.Hidden):
		return "weak, hidden"
	case s.Is(object.AutoHide):
		return "weak, auto-hidden"
	}
	return "weak"
}
