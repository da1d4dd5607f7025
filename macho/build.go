package macho

import (
	"bytes"
	"encoding/hex"
	"fmt"

	gomacho "github.com/blacktop/go-macho"
	"github.com/blacktop/go-macho/types"
)

// parseCommands has go-macho decode some kinds of load command. Without a list, it logs those that it does not
// know, and trusts the sizes in others.
func (r *reader) parseCommands(kinds []types.LoadCmd) (*gomacho.File, error) {
	parsed, err := gomacho.NewFile(bytes.NewReader(r.file.Data), gomacho.FileConfig{LoadIncluding: kinds})
	if err != nil {
		return nil, r.file.Damaged(r.headerSize(), "a load command cannot be read: %v", err)
	}
	return parsed, nil
}

var buildCommands = []types.LoadCmd{
	types.LC_UUID, types.LC_BUILD_VERSION, types.LC_VERSION_MIN_MACOSX, types.LC_VERSION_MIN_IPHONEOS,
	types.LC_VERSION_MIN_TVOS, types.LC_VERSION_MIN_WATCHOS,
}

// The values of build_tool_version.tool that are linkers.
var linkerNames = map[types.Tool]string{3: "ld", 4: "lld"}

// Build implements object.Details.
func (r *reader) Build() (build Build) {
	parsed, err := r.parseCommands(buildCommands)
	if err != nil {
		return build
	}
	for _, load := range parsed.Loads {
		switch c := load.(type) {
		case *gomacho.UUID:
			build.ID = hex.EncodeToString(c.UUID[:])
		case *gomacho.BuildVersion:
			if build.MinOS == "" { // a second command is Mac Catalyst's
				build.MinOS = version(c.Minos)
			}
			for _, tool := range c.Tools {
				if name := linkerNames[tool.Tool]; name != "" {
					build.Linker = name + " " + version(tool.Version)
				}
			}
		default: // a minimum version, which is laid out alike for each platform
			build.MinOS = version(types.Version(word(load.Raw(), 8)))
		}
	}
	return build
}

// version keeps a minor number of 0, which go-macho's own form drops.
func version(v types.Version) string {
	if v&0xffff == 0 {
		return fmt.Sprintf("%d.0", uint32(v>>16))
	}
	return v.String()
}
