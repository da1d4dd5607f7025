package load

import (
	"maps"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
)

// sharing gives the objects that the user named to several binaries. As in a folder, a binary is compared only with
// those that it shares a name or code with.
type sharing struct {
	*opener
	index   *objectIndex // its items are in the order of given
	given   []candidate
	members []*indexed // the lazy ones, which are offered to all

	placed  map[*indexed]bool // some binary has taken it
	refused map[*indexed]refusal
}

// share is what one binary shows.
type share struct {
	*recognizer
	leads    []lead
	compared []*indexed
	together []stale.Verdict // for each of those, as the objects of one link
	held     map[*indexed]bool
}

// refusal is the first binary that speaks against an object.
type refusal struct {
	binary  *object.File
	verdict stale.Verdict
}

// shareOut gives each object to the binaries that hold its code. Archives are offered to all.
func (o *opener) shareOut(given []candidate, drafts []*draft) {
	if len(given) == 0 {
		return
	}
	s := &sharing{o, emptyIndex(), given, nil, map[*indexed]bool{}, map[*indexed]refusal{}}
	for i, c := range given {
		if s.index.add(c); c.lazy {
			s.members = append(s.members, s.index.items[i])
		}
	}
	shares := make([]*share, len(drafts))
	for i, d := range drafts {
		shares[i] = s.shareOf(d)
	}
	s.offerRest(shares)
	holders := slices.DeleteFunc(slices.Clone(shares), func(each *share) bool { return len(each.held) == 0 })
	for _, it := range s.index.items {
		switch refused, isRefused := s.refused[it]; {
		case s.placed[it]:
		case len(holders) == 1:
			holders[0].held[it] = true
		case given[it.index].lazy:
		case isRefused:
			o.reject(given[it.index], refused.verdict, refused.binary)
		default:
			const why = "none of the binaries shows that it was linked from this object; scan one binary at a time"
			o.leaveOut(fault(finding.Misplaced, it.file.Name, why), ownerIf(len(holders) == 0))
		}
	}
	for _, each := range shares {
		for _, it := range union(slices.Collect(maps.Keys(each.held)), s.members) {
			c := given[it.index]
			c.named = c.named && each.held[it]
			each.d.candidates = append(each.d.candidates, c)
		}
	}
}

// shareOf takes the objects that a binary holds.
func (s *sharing) shareOf(d *draft) *share {
	r := s.newRecognizer(d, s.index)
	made := &share{recognizer: r, leads: r.sharedNames(), held: map[*indexed]bool{}}
	var present []*indexed
	if !d.judge.Stripped {
		present = made.compareWith(union(r.shortlisted(made.leads), s.members))
	}
	if len(present) == 0 {
		made.leads = append(made.leads, r.sharedCode()...)
		present = made.compareWith(union(r.shortlisted(made.leads), s.members))
	}
	for _, it := range s.withoutSpares(made, present) {
		made.held[it], s.placed[it] = true, true
	}
	return made
}

// withoutSpares keeps only the likeliest of many builds of one object, as where each test has its own. With all of
// them, every link would be as large as the whole build. A few builds are all kept, since any may be the one.
func (s *sharing) withoutSpares(each *share, present []*indexed) []*indexed {
	isOfMany := func(it *indexed) bool {
		return !s.given[it.index].lazy && slices.ContainsFunc(slices.Collect(strongNames(it.file)),
			func(name string) bool { return len(s.index.byName[name]) > fewDefiners })
	}
	if !slices.ContainsFunc(present, isOfMany) {
		return present
	}
	each.judge(present) // each by itself, since a build can excuse another's differences
	slices.SortFunc(present, each.likelier(present))
	owners := map[string]*object.File{}
	return slices.DeleteFunc(present, func(it *indexed) bool {
		if isOfMany(it) && isRival(it.file, owners) && !each.suppliesMore(it.file, owners) {
			return true
		}
		for name := range strongNames(it.file) {
			if !s.given[it.index].lazy {
				owners[name] = it.file
			}
		}
		return false
	})
}

// suppliesMore reports whether the binary has a definition of an object's that has no owner yet. A linker can be told
// to allow duplicates.
func (each *share) suppliesMore(file *object.File, owners map[string]*object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool {
		return isStrong(&s) && owners[s.Name] == nil && each.image.Defines(&s)
	})
}

// compareWith judges some items as the objects of one link, and returns those whose code the binary holds.
func (each *share) compareWith(items []*indexed) (present []*indexed) {
	each.compared, each.together = items, each.image.Check(each.pool, filesOfItems(items))
	for i, verdict := range each.together {
		if verdict.Present() {
			present = append(present, items[i])
		}
	}
	return present
}

// offerRest compares the objects that no binary took with each that a lead connects them to, since they were named.
// The first binary sees all of them, which shows the damaged ones.
func (s *sharing) offerRest(shares []*share) {
	isRest := make(map[*indexed]bool)
	var rest []*indexed
	for _, it := range s.index.items {
		if !s.placed[it] && !s.given[it.index].lazy {
			rest, isRest[it] = append(rest, it), true
		}
	}
	byLead := map[lead][]*indexed{}
	for i, each := range shares {
		var offered []*indexed
		if i == 0 {
			offered = slices.Clone(rest)
		}
		for _, l := range each.leads {
			if _, known := byLead[l]; !known {
				byLead[l] = slices.DeleteFunc(slices.Clone(each.itemsOf(l)), func(it *indexed) bool {
					return !isRest[it] || !definesFunction(it.file)
				})
			}
			offered = append(offered, byLead[l]...)
		}
		if all := union(each.compared, offered); len(all) > len(each.compared) {
			each.compareWith(all)
		}
		for j, it := range each.compared {
			switch verdict := each.together[j]; {
			case !isRest[it]:
			case verdict.Present():
				each.held[it], s.placed[it] = true, true
			case verdict.Against() && s.refused[it].binary == nil:
				s.refused[it] = refusal{each.d.Binary, verdict}
			}
		}
	}
}

func definesFunction(file *object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool { return isStrong(&s) && file.IsCode(&s) })
}
