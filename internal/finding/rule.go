package finding

// Rule documents one check.
type Rule struct {
	ID      string
	Level   Level  // the most serious level that it reports
	Summary string // one line
	What    string // what happened
	Why     string // why it matters
	Fix     string // how to fix it
}

// Help returns the rule's documentation as paragraphs of plain text.
func (r Rule) Help() string {
	return "What happened: " + r.Summary + " " + r.What + "\n\nWhy it matters: " + r.Why + "\n\nHow to fix it: " + r.Fix
}
