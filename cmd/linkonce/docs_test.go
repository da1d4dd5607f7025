package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

func TestTheRulesPageIsCurrent(t *testing.T) {
	// Outside code spans, Markdown would take these for markup.
	markup := strings.NewReplacer("<", `\<`, "*", `\*`, "__", `\_\_`, "$", `\$`, "|", `\|`)
	escape := func(text string) string {
		parts := strings.Split(text, "`")
		for i := 0; i < len(parts); i += 2 {
			parts[i] = markup.Replace(parts[i])
		}
		return strings.Join(parts, "`")
	}
	var page strings.Builder
	for _, rule := range detect.Rules() {
		fmt.Fprintf(&page, "\n## %s\n\n**%s** Up to: %s.\n\n%s %s\n\n```diff\n%s```\n\n%s\n", rule.ID,
			escape(rule.Summary),
			rule.Level, escape(rule.What), escape(rule.Why), exampleOf(t, rule.ID), escape(rule.Fix))
	}
	testutil.Golden(t, "../../docs/rules.md", rulesPreface+page.String())
}

const rulesPreface = `<!-- Generated from the rules and fixtures/examples by: go test ./cmd/linkonce -update -->

# Rules

Each example shows faulty code in red and its fix in green; a test builds and scans both. A comment starts each file,
with its flags and the libraries that hold it. Files include the header above them. Each Swift file is a module, and is
linked by ld64.
`

// TestTheGuideShowsWhatItsCommandsPrint runs the guide's sessions, in a folder of its own in place of /tmp/demo.
func TestTheGuideShowsWhatItsCommandsPrint(t *testing.T) {
	if version, _ := exec.Command("c++", "-dumpfullversion").Output(); string(version) != "12.2.0\n" ||
		runtime.GOARCH != "amd64" {
		t.Skip("the guide has the output of GCC 12.2 on x86-64; see fixtures/README.md")
	}
	s, guide := testutil.Enter(t), filepath.Join(testutil.Root, "docs", "guide.md")
	demo, err := filepath.Abs("demo")
	s.Must(err)
	t.Chdir(testutil.Root)
	var page strings.Builder
	inSession := false
	for line := range strings.Lines(s.Read(guide)) {
		command, isCommand := strings.CutPrefix(strings.ReplaceAll(line, "/tmp/demo", demo), "$ ")
		if strings.HasPrefix(line, "```") {
			inSession = line == "```console\n"
		} else if inSession && !isCommand {
			continue
		}
		page.WriteString(line)
		switch words := strings.Fields(command); {
		case !isCommand:
		case words[0] == "linkonce":
			path := os.Getenv("PATH")
			t.Setenv("PATH", "") // names would differ where swift-demangle is installed
			got := invoke(t, "", words[1:]...)
			t.Setenv("PATH", path)
			if got.status == statusUnchecked {
				t.Errorf("%s could not check: %s", command, got.stderr)
			}
			page.WriteString(strings.ReplaceAll(got.stdout+got.stderr, demo, "/tmp/demo"))
		case command == "cd -\n":
			t.Chdir(testutil.Root)
		case words[0] == "cd":
			t.Chdir(words[1])
		default:
			s.Run(command)
		}
	}
	testutil.Golden(t, guide, page.String())
}

func TestTheUsagePageIsCurrent(t *testing.T) {
	data, err := os.ReadFile("../../docs/usage.md")
	if err != nil {
		t.Fatal(err)
	}
	page := string(data)
	for _, command := range newApp().Commands {
		if !strings.Contains(page, "| `linkonce "+command.Name) {
			t.Errorf("the command %s is missing", command.Name)
		}
	}
	for _, flag := range scanCommand().Flags {
		if !strings.Contains(page, "| `--"+flag.Names()[0]) {
			t.Errorf("the flag %s is missing", flag.Names()[0])
		}
	}
	_, sample, _ := strings.Cut(page, "```yaml\n")
	sample, _, _ = strings.Cut(sample, "```")
	enterCopyOf(t, sleepFolder)
	save(t, ".linkonce.yml", sample)
	if got := invoke(t, "", "scan", "fixed"); got.status != statusClean ||
		strings.Count(got.stdout, "matches nothing") != 2 {
		t.Errorf("with the sample settings: %+v", got)
	}
}

func TestTheReadmeShowsWhatItsCommandPrints(t *testing.T) {
	t.Chdir("../..")
	t.Setenv("PATH", "") // names would differ where swift-demangle is installed
	data, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	const prompt, fence = "$ linkonce ", "```"
	before, rest, _ := strings.Cut(string(data), prompt)
	command, rest, _ := strings.Cut(rest, "\n")
	_, after, _ := strings.Cut(rest, fence)
	got := invoke(t, "", strings.Fields(command)...)
	if got.status != statusFindings {
		t.Fatalf("got %+v", got)
	}
	testutil.Golden(t, "README.md", before+prompt+command+"\n"+got.stdout+fence+after)
}

var docLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Chdir(testutil.Root)
	s := testutil.Scratch{TB: t}
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		for _, link := range docLink.FindAllStringSubmatch(s.Read(page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", "[ -]") + "$")
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(s.Read(target)) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}
