package settings

import (
	"index/suffixarray"
	"path"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/symname"
)

// candidate is a finding, with the spellings of its name.
type candidate struct {
	*finding.Finding
	spellings []string
}

// index finds the findings that hold a piece of text, so that a suppression is not tried on all of them.
type index struct {
	candidates []candidate
	texts      *suffixarray.Index // each distinct text once
	starts     []int              // where each begins
	holders    [][]int            // the findings that have each
}

func newIndex(findings []finding.Finding) *index {
	x := &index{candidates: make([]candidate, len(findings))}
	var joined []byte
	numbers := map[string]int{}
	spelled := map[[2]string][]string{}
	for i := range findings {
		f := &findings[i]
		key := [2]string{f.Symbol, f.Name}
		if spelled[key] == nil {
			spelled[key] = symname.Spellings(f.Symbol, f.Name)
		}
		x.candidates[i] = candidate{f, spelled[key]}
		for _, text := range x.candidates[i].texts() {
			number, known := numbers[text]
			if !known {
				number = len(x.starts)
				numbers[text] = number
				x.starts = append(x.starts, len(joined))
				x.holders = append(x.holders, nil)
				joined = append(append(joined, text...), 0)
			}
			x.holders[number] = append(x.holders[number], i)
		}
	}
	x.texts = suffixarray.New(joined)
	return x
}

// texts returns all that a condition can look at.
func (c candidate) texts() []string {
	texts := append([]string{c.Rule, c.Fingerprint, c.Former, c.Symbol, c.Name}, c.spellings...)
	if c.Location != nil {
		texts = append(texts, path.Clean(c.Location.File))
	}
	for _, file := range append(objectsOf(c.Finding), c.Binary) {
		texts = append(texts, path.Clean(file))
	}
	return texts
}

// narrow returns the numbers of the findings that may meet all the conditions, some perhaps twice.
func (x *index) narrow(conditions []condition) []int {
	// The limit grows, so that a common clue costs no more than the rarest.
	for most := 4; most < len(x.candidates); most *= 4 {
		for _, each := range conditions {
			if found, few := x.withAny(each.clues, most); few {
				return found
			}
		}
	}
	all := make([]int, len(x.candidates))
	for i := range all {
		all[i] = i
	}
	return all
}

func (x *index) withAny(alternatives [][]string, most int) (all []int, few bool) {
	for _, pieces := range alternatives {
		if !slices.ContainsFunc(pieces, func(piece string) bool {
			found, few := x.with(piece, most)
			all = append(all, found...)
			return few
		}) {
			return nil, false
		}
	}
	return all, true
}

func (x *index) with(piece string, most int) (found []int, few bool) {
	for _, offset := range x.texts.Lookup([]byte(piece), most+1) {
		after, _ := slices.BinarySearch(x.starts, offset+1)
		if len(found)+len(x.holders[after-1]) > most {
			return nil, false
		}
		found = append(found, x.holders[after-1]...)
	}
	return found, piece != ""
}
