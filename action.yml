name: linkonce
description: Find the bugs that a linker creates when it merges weak duplicates that differ.

inputs:
  paths:
    description: Binaries, bundles or build folders to scan, one a line.
    required: true
  fail-on:
    description: Fail for findings at or above this level (error, warning, note or never).
    default: error
  strict:
    description: Whether to fail when an input or a library is gone, or a binary has no objects.
    default: "false"
  baseline:
    description: An earlier JSON report, whose findings pass.
    default: ""
  config:
    description: The settings file, if it is not .linkonce.yml.
    default: ""
  flags:
    description: Further arguments for linkonce scan, one a line, as in --plugin=build/codec.so.
    default: ""
  executable:
    description: A ready linkonce, as a path or a name on PATH. Without this or an archive, it is built and cached.
    default: ""
  archive:
    description: The URL or path of a release archive for the runner's platform.
    default: ""
  sha256:
    description: The checksum of the archive, from the release's SHA256SUMS.
    default: ""
  upload-sarif:
    description: Whether to upload to code scanning, which needs write on security-events and read on actions.
    default: "true"
  category:
    description: The code scanning category. Each scan of one commit needs its own.
    default: linkonce

outputs:
  sarif:
    description: The path of the SARIF log.
    value: ${{ steps.scan.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Find linkonce
      id: tool
      shell: bash
      env:
        EXECUTABLE: ${{ inputs.executable }}
        ARCHIVE: ${{ inputs.archive }}
        SHA256: ${{ inputs.sha256 }}
      run: bash "$GITHUB_ACTION_PATH/integrations/github/action" find

    - id: cache
      if: steps.tool.outputs.cache-key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.tool.outputs.path }}
        key: ${{ steps.tool.outputs.cache-key }}

    - name: Build linkonce
      if: steps.tool.outputs.cache-key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        LINKONCE: ${{ steps.tool.outputs.path }}
      run: bash "$GITHUB_ACTION_PATH/integrations/github/action" build

    # Saved now, since actions/cache saves nothing at the end of a job that a finding has failed.
    - if: steps.tool.outputs.cache-key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.tool.outputs.path }}
        key: ${{ steps.tool.outputs.cache-key }}

    - name: Scan
      id: scan
      shell: bash
      env:
        LINKONCE: ${{ steps.tool.outputs.path }}
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        STRICT: ${{ inputs.strict }}
        BASELINE: ${{ inputs.baseline }}
        CONFIG: ${{ inputs.config }}
        FLAGS: ${{ inputs.flags }}
      run: bash "$GITHUB_ACTION_PATH/integrations/github/action" scan

    - if: "!cancelled() && inputs.upload-sarif == 'true' && steps.scan.outputs.sarif != ''"
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.scan.outputs.sarif }}
        category: ${{ inputs.category }}
        # GitHub answers the log of an incomplete scan with an error, and leaves the alerts as they are.
        wait-for-processing: ${{ steps.scan.outputs.status != '2' }}
