import Foundation
import PackagePlugin

/// `swift package linkonce [FLAG...]` builds the tests and the release products, and scans both.
@main struct LinkoncePlugin: CommandPlugin {
    func performCommand(context: PluginContext, arguments: [String]) throws {
        guard let tool = try? context.tool(named: "linkonce").path else {
            throw Failure("linkonce is not on PATH: install it, or depend on a release that has the artifact bundle")
        }
        if arguments.contains("--help") {
            _ = try run(tool, ["scan", "--help"])
            return
        }
        // Tests add second callers, and some copies differ only with optimization.
        try build(.debug, tests: true)
        try build(.release, tests: false)

        // The work folder is SCRATCH/plugins/NAME/outputs, wherever --scratch-path has put that.
        let work = context.pluginWorkDirectory
        let scratch = work.removingLastComponent().removingLastComponent().removingLastComponent()
        let root = context.package.directory
        // A baseline names its binaries, so their paths should be the same on every machine.
        let here = FileManager.default.currentDirectoryPath + "/"
        let builds = scratch.string.hasPrefix(here) ? "./" + scratch.string.dropFirst(here.count) : scratch.string
        let scan = ["scan", "--strict", "--source-root", root.string, "\(builds)/debug", "\(builds)/release"]
            + arguments

        let status: Int32
        if arguments.contains(where: { $0.hasPrefix("--format") || $0.hasPrefix("--output") }) {
            status = try run(tool, scan)
        } else {
            let report = URL(fileURLWithPath: work.appending("report.txt").string)
            try? FileManager.default.removeItem(at: report)
            status = try run(tool, scan + ["--output", report.path])
            if let text = try? String(contentsOf: report, encoding: .utf8) {
                show(text, root: root, failed: status == 1)
            }
        }
        if status != 0 {
            throw Failure(status == 1 ? "linkonce found harmful duplicates" : "linkonce could not check the build")
        }
    }

    private func build(_ configuration: PackageManager.BuildConfiguration, tests: Bool) throws {
        let result = try packageManager.build(
            .all(includingTests: tests), parameters: .init(configuration: configuration))
        if !result.succeeded {
            throw Failure("the \(configuration) build failed:\n\(result.logText)")
        }
    }

    private func run(_ tool: Path, _ arguments: [String]) throws -> Int32 {
        let process = try Process.run(URL(fileURLWithPath: tool.string), arguments: arguments)
        process.waitUntilExit()
        return process.terminationReason == .exit ? process.terminationStatus : 2
    }
}

struct Failure: Error, CustomStringConvertible {
    let description: String
    init(_ description: String) { self.description = description }
}

/// An entry of the text report, which starts with `FILE[:LINE]: LEVEL: `.
struct Entry {
    let file, level, text: String
    let line: Int?

    init?(_ whole: String) {
        guard let marker = whole.range(of: ": (error|warning|note): ", options: .regularExpression),
            !whole[..<marker.lowerBound].contains("\n")
        else { return nil }
        let place = String(whole[..<marker.lowerBound])
        let parts = place.components(separatedBy: ":")
        line = parts.count > 1 ? Int(parts[parts.count - 1]) : nil
        file = line == nil ? place : parts.dropLast().joined(separator: ":")
        level = whole[marker].trimmingCharacters(in: CharacterSet(charactersIn: ": "))
        // On the command line, SwiftPM leaves out the place of a diagnostic.
        text = place + ": " + whole[marker.upperBound...]
    }
}

/// Emits a diagnostic for each entry. An error fails the command, so only a failed scan gives any: its worst entries.
func show(_ report: String, root: Path, failed: Bool) {
    // The last paragraph is the summary, which the scan has printed.
    let entries = report.components(separatedBy: "\n\n").dropLast().compactMap(Entry.init)
    for entry in entries {
        let file = entry.file.hasPrefix("/") ? entry.file : root.string + "/" + entry.file
        if failed && entry.level == entries[0].level {
            Diagnostics.error(entry.text, file: file, line: entry.line)
        } else if entry.level == "note" {
            print("note: " + entry.text)  // SwiftPM hides a remark without --verbose
        } else {
            Diagnostics.warning(entry.text, file: file, line: entry.line)
        }
    }
}
