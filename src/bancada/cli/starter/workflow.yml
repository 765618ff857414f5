# Runs the evals on each pull request, against the baseline that the base branch has approved.
name: bancada

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: bancada-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  evals:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
        working-directory: __FOLDER__
    steps:
      - uses: actions/checkout@v5
        with:
          # The base branch too, for its baseline.
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: __PYTHON__

      - name: Install
        env:
          # Used unless your own requirements install Bancada. It is not on PyPI, so never give its bare name.
          # For a Prompt or a judge, add the extra: "bancada[anthropic] @ git+https://HOST/OWNER/bancada@COMMIT".
          BANCADA_REQUIREMENT: __REQUIREMENT__
        run: |
          if [ -f requirements.txt ]; then python -m pip install -r requirements.txt; fi
          if grep -qs '^\[project\]' pyproject.toml; then python -m pip install -e .; fi
          if command -v bancada > /dev/null; then exit 0; fi
          if [ -z "$BANCADA_REQUIREMENT" ]; then
            echo "::error::Set BANCADA_REQUIREMENT in .github/workflows/bancada.yml to say where Bancada comes from."
            exit 1
          fi
          python -m pip install "$BANCADA_REQUIREMENT"

      - name: Run the gate
        id: gate
        timeout-minutes: 60
        env:
          # A branch's name is anyone's text: it reaches the shell only as a variable.
          BASE_BRANCH: ${{ github.base_ref }}
          # ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          bancada run --baseline "git:origin/$BASE_BRANCH" \
            --report "$RUNNER_TEMP/bancada/run.json" \
            --report "$RUNNER_TEMP/bancada/junit.xml" \
            --report "$RUNNER_TEMP/bancada/report.md"

      - name: Update the pull request's comment
        if: ${{ !cancelled() }}
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          OUTCOME: ${{ steps.gate.outcome }}
        run: |
          marker='<!-- bancada report -->'
          report=bancada/report.md
          # Without a report that agrees with the step, an earlier green comment must not stand.
          if [ -s "$report" ] && { [ "$OUTCOME" = success ] || ! grep -q '^## .* PASS' "$report"; }; then
            cp "$report" comment.md
          else
            printf '%s\n## ⚠️ NO VERDICT\n\nThe evals did not run to the end. The log says why.\n' "$marker" > comment.md
          fi
          printf '\nCommit %s · [Log and reports](%s)\n' \
            "$COMMIT" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" >> comment.md

          issues="repos/$GITHUB_REPOSITORY/issues"
          ours=".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$marker\"))) | .id"
          comment() {
            ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours") || return
            if [ -n "$ids" ]; then
              gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field body=@comment.md
            else
              gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
            fi
          }
          comment || echo "::warning::Could not comment; a fork's token is read-only. The report is in the job's summary."

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: bancada
          path: ${{ runner.temp }}/bancada
          if-no-files-found: ignore
          overwrite: true
