package main

import (
	"errors"
	"fmt"
	"io/fs"

	"linkonce/detect"
	"linkonce/internal/plain"
	"linkonce/internal/policy/baseline"
	"linkonce/internal/report"
	"linkonce/internal/safefile"
)

// loadBaseline lets --update-baseline start from nothing, but never from a file that is something else.
func (o *output) loadBaseline() (err error) {
	path, updates := o.c.String("baseline"), o.c.Bool("update-baseline")
	switch {
	case updates && (path == "" || destination{path: path}.isStream()):
		return errors.New("--update-baseline needs --baseline with the name of a file")
	case path == "":
		return nil
	}
	o.review.Baseline, err = baseline.Load(path)
	if updates && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, baseline.ErrEmpty)) {
		return nil
	}
	return err
}

// updateBaseline writes a reviewed report's findings, unless the scan may have missed some.
func (o *output) updateBaseline(result *detect.Report) error {
	path := o.c.String("baseline")
	if lost := o.review.Lost(result); len(result.Problems) > 0 {
		return fmt.Errorf("%s was left as it is, since not everything could be checked", path)
	} else if len(lost) > 0 {
		return fmt.Errorf("%s was left as it is, since not everything could be checked: %s", path, plain.List(lost, 3))
	}
	updated := baseline.Of(result)
	data, err := report.JSON(updated, true)
	if err == nil {
		err = safefile.Replace(path, data)
	}
	if err == nil {
		remark(o.c.App.ErrWriter, fmt.Sprintf("%s now has %s", path, plain.Count(len(updated.Causes), "finding")))
	}
	return err
}
