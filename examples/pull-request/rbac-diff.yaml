name: RBAC diff

# Never pull_request_target: this runs the pull request's policy, which is code.
on: pull_request

permissions:
  contents: read

jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt
      # HEAD is the pull request merged into its base, so the first parent is the base.
      - name: Compare
        run: |
          for profile in default all-gates; do
            printf '## Profile %s\n\n' "$profile"
            # Exit 1 means "different", and 2 is a failure.
            rbacgen diff "git:HEAD^1:fixtures/$profile" "policy@$profile" --format markdown || [ $? -eq 1 ]
            echo
          done > rbac-diff.md
          cat rbac-diff.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: rbac-diff
          path: rbac-diff.md

  # A job of its own, so that the policy never runs beside a token that can write.
  comment:
    needs: diff
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: rbac-diff
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --body-file rbac-diff.md --edit-last --create-if-none
