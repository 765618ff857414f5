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
          # The pull request as merged, and the base branch's commit that it was merged into.
          fetch-depth: 2
          lfs: true
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: __PYTHON__

      - name: Install
        env:
          # Used unless your own dependencies install Bancada. It is not on PyPI, so never give its bare name.
          # For a Prompt or a judge, add the extra: "bancada[anthropic] @ git+https://HOST/OWNER/bancada@COMMIT".
          BANCADA_REQUIREMENT: __REQUIREMENT__
        run: |
          export VIRTUAL_ENV="$RUNNER_TEMP/environment"
          tool() { python -m venv "$RUNNER_TEMP/$1" && "$RUNNER_TEMP/$1/bin/pip" install --quiet "$1"; }
          has() { grep -qs "^\[$1[].]" pyproject.toml; }
          python -m venv "$VIRTUAL_ENV"
          echo "$VIRTUAL_ENV/bin" >> "$GITHUB_PATH"
          install=("$VIRTUAL_ENV/bin/python" -m pip install)

          if [ -f poetry.lock ] || has tool.poetry; then
            tool poetry
            "$RUNNER_TEMP/poetry/bin/poetry" install --no-interaction --no-root
            "$RUNNER_TEMP/poetry/bin/poetry" install --no-interaction --only-root 2> /dev/null ||
              echo "The project is no package, so only its dependencies were installed."
          elif [ -f uv.lock ] || [ -f "$GITHUB_WORKSPACE/uv.lock" ] || has tool.uv; then
            tool uv
            UV_PROJECT_ENVIRONMENT="$VIRTUAL_ENV" "$RUNNER_TEMP/uv/bin/uv" sync
            install=("$RUNNER_TEMP/uv/bin/uv" pip install)
          else
            if [ -f requirements.txt ]; then "${install[@]}" -r requirements.txt; fi
            if has build-system || [ -f setup.py ] || { has project && [ -d src ]; }; then
              "${install[@]}" -e .
            elif has project; then
              # Scripts side by side are no package, and pip would refuse to make one of them.
              python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"].get("dependencies", []), sep="\n")' \
                > "$RUNNER_TEMP/dependencies.txt"
              "${install[@]}" -r "$RUNNER_TEMP/dependencies.txt"
            fi
          fi

          if [ -x "$VIRTUAL_ENV/bin/bancada" ]; then exit 0; fi
          if [ -z "$BANCADA_REQUIREMENT" ]; then
            echo "::error::Set BANCADA_REQUIREMENT in .github/workflows/bancada.yml to say where Bancada comes from."
            exit 1
          fi
          "${install[@]}" "$BANCADA_REQUIREMENT"

      - name: Run the gate
        id: gate
        timeout-minutes: 60
        env:
          BANCADA_LANG: __LANGUAGE__
          # Your provider's key. Others are GEMINI_API_KEY, OPENROUTER_API_KEY and AZURE_OPENAI_API_KEY.
          # ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          # The base's tip may have moved on to fixes that the tested code lacks.
          base=$(git rev-parse --verify --short=12 'HEAD^1')
          bancada run --baseline "git:$base" \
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
