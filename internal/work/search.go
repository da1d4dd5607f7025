package work

import "slices"

// Search runs a quick test on each of many items in parallel, and returns what it finds in order, with the errors.
func Search[Item, Found any](p *Pool, items []Item, test func(Item) (*Found, error)) ([]*Found, []error) {
	const batch = 256
	found := make([][]*Found, (len(items)+batch-1)/batch)
	errs := make([][]error, len(found))
	p.Each(len(found), func(_, i int) {
		for _, item := range items[i*batch : min((i+1)*batch, len(items))] {
			if result, err := test(item); err != nil {
				errs[i] = append(errs[i], err)
			} else if result != nil {
				found[i] = append(found[i], result)
			}
		}
	})
	return slices.Concat(found...), slices.Concat(errs...)
}
