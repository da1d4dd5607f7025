package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"linkonce/detect"
	"linkonce/internal/finding"
	"linkonce/internal/policy"
	"linkonce/internal/policy/settings"
	"linkonce/internal/report"
	"linkonce/internal/safefile"
	"linkonce/internal/source"
)

var failLevels = []string{"error", "warning", "note", "never"}

// outputFlags are the flags of every command that writes a report.
func outputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "format", Value: "text",
			Usage: "write the report as `FORMAT`: " + strings.Join(report.Formats(), ", ")},
		file("output", "write the report to `FILE`, not to standard output"),
		option("all", "list every finding, link and gap, not one entry for each root cause"),
		file("sarif", "also write SARIF to `FILE`"),
		option("omit-suppressed", "leave suppressed findings out of SARIF, since GitHub opens alerts for them"),
		file("summary", "also add the report to `FILE` as Markdown, as for a job summary"),
		&cli.StringFlag{Name: "fail-on", Value: "error",
			Usage: "exit 1 for findings at or above `LEVEL`: " + strings.Join(failLevels, ", ")},
		file("baseline", "let the findings in `FILE` pass: a baseline, or an earlier JSON report"),
		file("config", "read settings from `FILE` (default: .linkonce.yml)"),
		option("absolute-paths", "give source paths in full in the text report, for Xcode"),
	}
}

// output is what outputFlags ask for.
type output struct {
	c            *cli.Context
	destinations []destination
	root         *source.Root
	review       policy.Review
}

// newOutput checks outputFlags and reads the files that they name, before the work, so that a mistake shows at once.
func newOutput(c *cli.Context) (*output, error) {
	o := &output{c: c, destinations: destinations(c)}
	o.review = policy.Review{Rules: detect.Rules(), Strict: c.Bool("strict")}
	err := errors.Join(oneOf(c, "format", report.Formats()), oneOf(c, "fail-on", failLevels))
	if err != nil {
		return nil, err
	}
	if o.root, err = source.NewRoot(c.String("source-root")); err != nil {
		return nil, err
	}
	config := cmp.Or(c.String("config"), settings.Find(o.root))
	inputs := slices.Concat(c.Args().Slice(), c.StringSlice("objects"), []string{config, c.String("baseline")})
	if err = checkDestinations(o.destinations, inputs); err != nil {
		return nil, err
	}
	if config != "" {
		if o.review.Settings, err = settings.Load(config, o.root, ruleIDs()); err != nil {
			return nil, err
		}
	}
	return o, o.loadBaseline()
}

func oneOf(c *cli.Context, flag string, choices []string) error {
	if value := c.String(flag); !slices.Contains(choices, value) {
		return fmt.Errorf("--%s %q: want one of %s", flag, value, strings.Join(choices, ", "))
	}
	return nil
}

// write writes a report everywhere that the flags ask, and returns the error that carries the exit status.
func (o *output) write(result *detect.Report) (err error) {
	o.review.Apply(result)
	logged := false // whether the log says what was checked
	for _, d := range o.destinations {
		if d.flag == "output" && !d.isStream() && finding.NothingChecked(result) {
			continue // the file may be a baseline, and the path a typo
		}
		logged = logged || d.flag == "output" && d.isStdout() && d.format != "gitlab"
		if err = errors.Join(err, o.writeTo(d, result)); errors.Is(err, safefile.ErrInterrupted) {
			return err
		}
	}
	if !logged {
		_, _ = o.c.App.ErrWriter.Write(report.Summary(result))
	}
	for _, problem := range result.Problems {
		complain(o.c.App.ErrWriter, problem)
	}
	switch failOn := o.c.String("fail-on"); {
	case err != nil:
		return err
	case o.c.Bool("update-baseline"):
		return o.updateBaseline(result)
	case len(result.Problems) > 0:
		return cli.Exit("", statusUnchecked)
	case failOn != "never" && policy.Fails(result, detect.Level(failOn)):
		return cli.Exit("", statusFindings)
	}
	return nil
}

func (o *output) writeTo(d destination, result *detect.Report) error {
	data, err := report.Render(d.format, result, report.Options{
		Root:           o.root,
		Rules:          detect.Rules(),
		Version:        o.c.App.Version,
		All:            o.c.Bool("all"),
		SourceURL:      sourceURL(o.root),
		Color:          d.isStdout() && wantsColor(o.c.App.Writer),
		Absolute:       o.c.Bool("absolute-paths"),
		FailOn:         o.c.String("fail-on"),
		OmitSuppressed: o.c.Bool("omit-suppressed"),
		Jobs:           o.c.Int("jobs"),
		Warn:           func(message string) { remark(o.c.App.ErrWriter, message) },
	})
	if err != nil {
		return err
	}
	return d.write(o.c.App, data)
}

// sourceURL returns where the host of a CI job shows the commit's files under the source root, or "".
func sourceURL(root *source.Root) string {
	base, err := url.JoinPath(os.Getenv("CI_PROJECT_URL"), "-/blob", os.Getenv("CI_COMMIT_SHA"), root.InCheckout(), "/")
	if server := os.Getenv("GITHUB_SERVER_URL"); server != "" {
		base, err = url.JoinPath(server, os.Getenv("GITHUB_REPOSITORY"), "blob", os.Getenv("GITHUB_SHA"),
			root.InCheckout(), "/")
	}
	if err != nil || !strings.HasPrefix(base, "http") {
		return ""
	}
	return base
}
