- id: bancada-check
  name: bancada check
  description: Fails when the system has changed since it was last evaluated. It calls no model.
  entry: bancada check --evaluated
  # Eval files import the project and its dependencies, which an environment of pre-commit's own would lack.
  language: system
  # A version covers prompts, source files and whatever is watched, so no list of file names would do.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
