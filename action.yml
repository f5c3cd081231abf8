name: rbacgen diff
description: Show what a pull request grants and revokes, in every setting, and fail it if you choose.
branding:
  icon: shield
  color: blue

inputs:
  source:
    description: Where the RBAC comes from, one source a line. The default is the configuration's, or the policy.
    default: ""
  fail-on:
    description: What fails the job, of any, granted, revoked and privileged. With none, only an error does.
    default: ""
  all-settings:
    description: Whether to compare every combination of gates, and not only the defaults.
    default: "true"
  by:
    description: role or subject.
    default: role
  args:
    description: Further flags for rbacgen diff, such as --map old=new.
    default: ""
  pull-charts:
    description: Whether to run helm pull for the charts that Flux, Argo CD or Terraform deploy, on both sides.
    default: "false"
  base:
    description: The revision to compare with. The default is the pull request's base.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  comment:
    description: Whether to keep a comment on the pull request up to date.
    default: "true"
  key:
    description: Tells apart the comments of two uses that have the same source and folder.
    default: ""
  token:
    description: For the comment. It needs write access to pull requests.
    default: ${{ github.token }}
  python:
    description: Python 3.11 or later.
    default: python3
  install:
    description: Whether to install this version of rbacgen. If false, that Python must have one.
    default: "true"

outputs:
  exit-code:
    description: 0 if the change passes, 1 if fail-on is met, and 2 if it could not be compared.
    value: ${{ steps.compare.outputs.exit-code }}
  report:
    description: The path of the report, in Markdown.
    value: ${{ steps.compare.outputs.report }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
        INSTALL: ${{ inputs.install }}
      run: |
        if [ "$INSTALL" != false ]; then
          # The packages that a policy imports stay in sight.
          "$PYTHON" -I -m venv --system-site-packages "$RUNNER_TEMP/rbacgen"
          PYTHON="$RUNNER_TEMP/rbacgen/bin/python"
          [ -x "$PYTHON" ] || PYTHON="$RUNNER_TEMP/rbacgen/Scripts/python"
          "$PYTHON" -P -m pip install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        fi
        echo "python=$PYTHON" >> "$GITHUB_OUTPUT"

    - id: compare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ALL_SETTINGS: ${{ inputs.all-settings }}
        INPUT_BY: ${{ inputs.by }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PULL_CHARTS: ${{ inputs.pull-charts }}
        INPUT_BASE: ${{ inputs.base }}
      run: |
        "$PYTHON" -P "$GITHUB_ACTION_PATH/scripts/action/compare.py"

    - id: comment
      if: inputs.comment != 'false'
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        REPORT: ${{ steps.compare.outputs.report }}
        IS_EMPTY: ${{ steps.compare.outputs.empty }}
        COMMENT_KEY: ${{ inputs.key }} ${{ inputs.working-directory }} ${{ inputs.source }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: |
        "$PYTHON" -I "$GITHUB_ACTION_PATH/scripts/action/comment.py"

    - id: verdict
      shell: bash
      env:
        EXIT_CODE: ${{ steps.compare.outputs.exit-code }}
      run: exit "$EXIT_CODE"
