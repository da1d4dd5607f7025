package report

import (
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/source"
)

// alertPlace is place for a code host, which can only show a file that the repository has. A fault that lies elsewhere
// goes to the user's own call or source file, and else to the file that describes the build.
func (c fault) alertPlace(root *source.Root) finding.Location {
	if c.Location != nil && source.IsOwn(c.Location.File) {
		return *c.Location
	}
	whole := c.merged()
	var places []finding.Location
	for _, related := range whole.Related {
		places = append(places, related.Location)
	}
	for _, each := range whole.Copies {
		if each.Location != nil {
			places = append(places, *each.Location)
		}
	}
	for _, each := range whole.Copies {
		if each.Source != "" {
			places = append(places, finding.Location{File: each.Source})
		}
	}
	if i := slices.IndexFunc(places, func(at finding.Location) bool { return source.IsOwn(at.File) }); i >= 0 {
		return places[i]
	}
	if manifest := root.Manifest(); manifest != "" {
		return finding.Location{File: manifest}
	}
	return c.placeIn(root)
}

// alertText is text for an alert, which also says where the fault lies if the alert is elsewhere.
func (e entry) alertText(root *source.Root) string {
	text := e.text()
	if e.Location != nil && *e.Location != e.alertPlace(root) {
		text += "\n" + plain.Text("defined at "+finding.Position(*e.Location))
	}
	return text
}

// isSourceLine reports whether a code host can find the line in its checkout.
func isSourceLine(at finding.Location) bool { return at.Line > 0 && source.IsOwn(at.File) }
