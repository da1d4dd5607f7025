package plain

import (
	"fmt"
	"strconv"
	"strings"
)

// List joins items with commas. Of more than most, it names one fewer and counts the rest.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return Abridged(items, most-1, ", ", " and ")
}

// Abridged joins the first items with between, and after last counts any others.
func Abridged(items []string, shown int, between, last string) string {
	if len(items) <= shown {
		return strings.Join(items, between)
	}
	return fmt.Sprintf("%s%s%d more", strings.Join(items[:shown], between), last, len(items)-shown)
}

// Count returns "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
