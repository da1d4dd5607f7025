package main

import (
	"context"
	"slices"

	"linkonce/detect"

	"github.com/urfave/cli/v2"
)

func scanCommand() *cli.Command {
	return &cli.Command{
		Name:      "scan",
		Usage:     "check links, and programs with their libraries",
		ArgsUsage: "PATH...",
		Description: `A PATH is a linked binary, an object, an archive, a bundle or a build folder.
Flags may stand before or after the paths.

Examples:
   linkonce scan .build
   linkonce scan App --objects App.LinkFileList --sarif linkonce.sarif
   linkonce scan build --baseline known.json --update-baseline
   linkonce scan build --baseline known.json --strict

Exit status: 0 nothing at or above --fail-on, 1 findings, 2 could not check.`,
		Flags: slices.Concat(inputFlags(), outputFlags(), []cli.Flag{
			option("update-baseline", "write this scan's findings to the file that --baseline names"),
			option("strict", "exit 2 if an input or library is gone, or a binary of yours has no objects"),
		}),
		Action: func(c *cli.Context) error {
			out, err := newOutput(c)
			if err != nil {
				return err
			}
			result, err := withInputs(c, c.Args().Slice(),
				func(ctx context.Context, o detect.Options) (*detect.Report, error) {
					o.RulesOff = out.review.Settings.RulesOff()
					return detect.Scan(ctx, o)
				})
			if err == nil {
				err = checkDestinations(out.destinations, result.Coverage.Included)
			}
			if err != nil {
				return err
			}
			return out.write(result)
		},
	}
}
