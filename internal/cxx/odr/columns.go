package odr

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Columns are two lists to show side by side.
type Columns struct {
	Left, Right []string
	First       int // the row of the first difference
}

const (
	rowsBefore, rowsAfter = 5, 6
	maxColumn             = 56
)

// Lines lays out the rows around the first difference, which is marked, under two titles.
func (c Columns) Lines(leftTitle, rightTitle string) (lines []string) {
	total := max(len(c.Left), len(c.Right))
	from := max(c.First-rowsBefore, 0)
	to := min(c.First+rowsAfter+1, total)
	width := utf8.RuneCountInString(clip(leftTitle))
	for row := from; row < to; row++ {
		width = max(width, utf8.RuneCountInString(cell(c.Left, row)))
	}
	add := func(mark, left, right string) {
		lines = append(lines, strings.TrimRight(fmt.Sprintf("%s %-*s | %s", mark, width, left, right), " "))
	}
	add(" ", clip(leftTitle), clip(rightTitle))
	if from > 0 {
		add(" ", "...", "...")
	}
	for row := from; row < to; row++ {
		mark := " "
		if row == c.First {
			mark = ">"
		}
		add(mark, cell(c.Left, row), cell(c.Right, row))
	}
	if to < total {
		add(" ", "...", "...")
	}
	return lines
}

func cell(rows []string, row int) string {
	if row >= len(rows) {
		return ""
	}
	return clip(rows[row])
}

// clip cuts out the middle, which in a long C++ name is template arguments.
func clip(text string) string {
	runes := []rune(text)
	if len(runes) <= maxColumn {
		return text
	}
	const tail = 18
	return string(runes[:maxColumn-tail-3]) + "..." + string(runes[len(runes)-tail:])
}

func numbered(number any, text string) string { return fmt.Sprintf("%4v  %s", number, text) }
